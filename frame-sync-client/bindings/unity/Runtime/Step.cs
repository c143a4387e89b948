#nullable enable

using System;

namespace FrameSync
{
    /// <summary>One step of the game's logic. Copy whatever must outlast the call.</summary>
    public readonly unsafe ref struct Step
    {
        private readonly FscClient* client;
        private readonly FscTask task;

        internal Step(FscClient* client, FscTask task)
        {
            this.client = client;
            this.task = task;
        }

        /// <summary>Its number, from 0.</summary>
        public long Number => (long)task.step;

        /// <summary>The server frame that it belongs to.</summary>
        public uint Frame => task.frame;

        /// <summary>What happens besides commands. Handle these first.</summary>
        public StepEventList Events => new StepEventList(client, task.event_count);

        /// <summary>The commands to apply, in the same order on every machine.</summary>
        public CommandList Commands => new CommandList(client, task.command_count);

        /// <summary>The seats that have joined, and have not dropped or gone.</summary>
        public SeatSet Present => new SeatSet(task.present);

        /// <summary>
        /// Whether it is a guess. It must change the state as a confirmed step would. In a game without
        /// <see cref="IRollback"/> it is run again, and sounds and results should wait for that.
        /// </summary>
        public bool IsPredicted => task.predicted != 0;

        /// <summary>Whether a step of this number was confirmed before a repair, so that its sounds were played.</summary>
        public bool IsRepeated => task.repeated != 0;

        /// <summary>
        /// What each player gave to <see cref="IRollback.Input"/>. A player has none, which a game should
        /// read as neutral, before its first and while its seat is dropped.
        /// </summary>
        public InputList Inputs => new InputList(client, task.input_count);

        /// <summary>
        /// Says that an effect, such as a sound, happens in this step of a game with rollback.
        /// <see cref="Client.TryPollEffect"/> has it played once, however often the step is run.
        /// </summary>
        public void Emit(ulong id) => Native.Check(Native.fsc_task_emit(client, id));

        /// <summary>
        /// The input that a seat is holding. It is empty, which a game should read as neutral, until
        /// the seat sets one and after it drops.
        /// </summary>
        public ReadOnlySpan<byte> Held(int seat)
        {
            FscBytes held;
            Native.Check(Native.fsc_task_held(client, (uint)seat, &held));
            return Native.Span(held);
        }
    }

    /// <summary>A player's command.</summary>
    public readonly ref struct Command
    {
        private readonly FscCommand raw;

        internal Command(FscCommand raw) => this.raw = raw;

        /// <summary>Who sent it. The relay vouches for this.</summary>
        public int Seat => (int)raw.seat;

        /// <summary>What was sent. Ignore one that is malformed or breaks the rules.</summary>
        public ReadOnlySpan<byte> Payload => Native.Span(raw.payload);
    }

    /// <summary>Something other than a command that every client sees at the same step.</summary>
    public readonly ref struct StepEvent
    {
        private readonly FscStepEvent raw;

        internal StepEvent(FscStepEvent raw) => this.raw = raw;

        /// <summary>What happens. Skip a kind that you do not know.</summary>
        public StepEventKind Kind => raw.kind;

        /// <summary>Whom it is about, for every kind but Resumed, PauseExpired and Ended.</summary>
        public int Seat => (int)raw.seat;

        /// <summary>Joined: the player's start data.</summary>
        public ReadOnlySpan<byte> Data => Native.Span(raw.data);

        /// <summary>Removed: why.</summary>
        public RemovalReason RemovalReason => raw.removal_reason;

        /// <summary>Ended: why.</summary>
        public EndReason EndReason => raw.end_reason;
    }

    /// <summary>A list for <c>foreach</c> that allocates nothing.</summary>
    public unsafe ref struct CommandList
    {
        private readonly FscClient* client;
        private int index;

        internal CommandList(FscClient* client, UIntPtr count)
        {
            this.client = client;
            (Count, index) = ((int)count, -1);
        }

        /// <summary>How many there are.</summary>
        public int Count { get; }

        /// <summary>For <c>foreach</c>.</summary>
        public Command Current
        {
            get
            {
                FscCommand raw = default;
                Native.Check(Native.fsc_task_command(client, (UIntPtr)index, &raw, Native.SizeOf<FscCommand>()));
                return new Command(raw);
            }
        }

        /// <summary>For <c>foreach</c>.</summary>
        public CommandList GetEnumerator() => this;

        /// <summary>For <c>foreach</c>.</summary>
        public bool MoveNext() => ++index < Count;
    }

    /// <summary>A list for <c>foreach</c> that allocates nothing.</summary>
    public unsafe ref struct StepEventList
    {
        private readonly FscClient* client;
        private int index;

        internal StepEventList(FscClient* client, UIntPtr count)
        {
            this.client = client;
            (Count, index) = ((int)count, -1);
        }

        /// <summary>How many there are.</summary>
        public int Count { get; }

        /// <summary>For <c>foreach</c>.</summary>
        public StepEvent Current
        {
            get
            {
                FscStepEvent raw = default;
                Native.Check(Native.fsc_task_event(client, (UIntPtr)index, &raw, Native.SizeOf<FscStepEvent>()));
                return new StepEvent(raw);
            }
        }

        /// <summary>For <c>foreach</c>.</summary>
        public StepEventList GetEnumerator() => this;

        /// <summary>For <c>foreach</c>.</summary>
        public bool MoveNext() => ++index < Count;
    }
}
