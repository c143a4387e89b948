using System;
using System.IO;
using System.Runtime.InteropServices;

namespace FrameSync.Samples
{
    /// <summary>
    /// The rules: each player steers a dot, and can send it home. They use integers and nothing of
    /// Unity, so every machine computes the same.
    /// </summary>
    public sealed class DotsGame : IGame, IChecksum, ISnapshots
    {
        public const byte GoHome = 1;
        private const int Speed = 150, Edge = 4500;

        /// <summary>x and y of each seat, in thousandths of a unit.</summary>
        public int[] Now { get; private set; } = Array.Empty<int>();

        /// <summary>The same before the last step. It is only for drawing.</summary>
        public int[] Before { get; private set; } = Array.Empty<int>();

        private Span<byte> State => MemoryMarshal.AsBytes(Now.AsSpan());

        public void Initialize(in MatchStart start)
        {
            Now = new int[2 * start.Match.Seats];
            Before = new int[Now.Length];
        }

        public void Execute(in Step step)
        {
            Now.CopyTo(Before, 0);
            foreach (Command command in step.Commands)
            {
                bool home = command.Payload.Length == 1 && command.Payload[0] == GoHome;
                if (home) Array.Clear(Now, 2 * command.Seat, 2);
            }
            foreach (int seat in step.Present)
            {
                ReadOnlySpan<byte> stick = step.Held(seat);
                if (stick.Length != 2) continue;
                for (int axis = 0; axis < 2; axis++)
                {
                    ref int position = ref Now[2 * seat + axis];
                    position = Math.Clamp(position + Speed * Math.Sign((sbyte)stick[axis]), -Edge, Edge);
                }
            }
        }

        public ulong Checksum()
        {
            ulong hash = 14695981039346656037;
            foreach (byte part in State) hash = unchecked((hash ^ part) * 1099511628211);
            return hash;
        }

        public void Save(Stream output) => output.Write(State);

        public bool Load(ReadOnlySpan<byte> state)
        {
            if (state.Length != State.Length) return false;
            state.CopyTo(State);
            Now.CopyTo(Before, 0);
            return true;
        }
    }
}
