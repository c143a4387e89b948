#nullable enable

using System;

namespace FrameSync
{
    /// <summary>
    /// What an action game adds: input for each frame, and quick copies of its state. It is then
    /// predicted, and a step that was guessed right is not run again.
    /// </summary>
    public interface IRollback
    {
        /// <summary>Gives the input of each player on this machine. It is asked once for a frame.</summary>
        void Input(uint frame, in Inputs inputs);

        /// <summary>
        /// Copies all of the state that steps read or change. A slot is below 128, and at most
        /// <see cref="ClientOptions.MaxRollback"/>.
        /// </summary>
        void Keep(int slot);

        /// <summary>Replaces the state with the copy in a slot, which must stay as it is.</summary>
        void Restore(int slot);
    }

    /// <summary>A game with rollback that follows its steps itself, and not by <see cref="Step.Emit"/>.</summary>
    public interface IConfirmations
    {
        /// <summary>The predicted steps from this one on are void.</summary>
        void Undo(long step);

        /// <summary>This step is final, as it was last run. The state may be that of a later one.</summary>
        void Confirm(long step);
    }

    /// <summary>What the players on this machine give for one frame.</summary>
    public readonly unsafe ref struct Inputs
    {
        private readonly FscClient* client;

        internal Inputs(FscClient* client) => this.client = client;

        /// <summary>Gives the next local player's input, of up to 255 bytes. There may be 8.</summary>
        public void Push(ReadOnlySpan<byte> input)
        {
            fixed (byte* bytes = input) Native.Check(Native.fsc_task_push_input(client, bytes, (UIntPtr)input.Length));
        }
    }

    /// <summary>One player's input in a step.</summary>
    public readonly ref struct PlayerInput
    {
        private readonly FscInput raw;

        internal PlayerInput(FscInput raw) => this.raw = raw;

        /// <summary>Its seat, which stands for its machine.</summary>
        public int Seat => (int)raw.seat;

        /// <summary>Which of the players on that machine it is, from 0 to 7.</summary>
        public int Player => (int)raw.player;

        /// <summary>What the player gave. Nobody has checked it.</summary>
        public ReadOnlySpan<byte> Bytes => Native.Span(raw.bytes);

        /// <summary>Whether it is a guess at another machine's input. The state must not depend on this.</summary>
        public bool IsPredicted => raw.predicted != 0;
    }

    /// <summary>A list for <c>foreach</c> that allocates nothing.</summary>
    public unsafe ref struct InputList
    {
        private readonly FscClient* client;
        private int index;

        internal InputList(FscClient* client, UIntPtr count)
        {
            this.client = client;
            (Count, index) = ((int)count, -1);
        }

        /// <summary>How many there are.</summary>
        public int Count { get; }

        /// <summary>For <c>foreach</c>.</summary>
        public PlayerInput Current
        {
            get
            {
                FscInput raw = default;
                Native.Check(Native.fsc_task_input(client, (UIntPtr)index, &raw, Native.SizeOf<FscInput>()));
                return new PlayerInput(raw);
            }
        }

        /// <summary>For <c>foreach</c>.</summary>
        public InputList GetEnumerator() => this;

        /// <summary>For <c>foreach</c>.</summary>
        public bool MoveNext() => ++index < Count;
    }

    /// <summary>News of something that a step emitted.</summary>
    public readonly struct Effect
    {
        internal Effect(in FscEffect raw) => (Kind, Id) = (raw.kind, raw.id);

        /// <summary>What to do.</summary>
        public EffectKind Kind { get; }

        /// <summary>What <see cref="Step.Emit"/> was given.</summary>
        public ulong Id { get; }
    }
}
