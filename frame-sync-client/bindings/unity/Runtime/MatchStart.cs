#nullable enable

using System;

namespace FrameSync
{
    /// <summary>All from which a game may build its initial state.</summary>
    public readonly unsafe ref struct MatchStart
    {
        private readonly FscClient* client;
        private readonly FscTask task;

        internal MatchStart(FscClient* client, FscTask task)
        {
            this.client = client;
            this.task = task;
            FscMatch match;
            Native.Check(Native.fsc_task_match(client, &match, Native.SizeOf<FscMatch>()));
            Match = new Match(match);
        }

        /// <summary>The match's parameters.</summary>
        public Match Match { get; }

        /// <summary>The match's random seed.</summary>
        public ulong Seed => task.seed;

        /// <summary>The seats that start, lowest first. Later ones come as step events.</summary>
        public PlayerList Players => new PlayerList(client, task.player_count);
    }

    /// <summary>A player who is there at the start.</summary>
    public readonly ref struct Player
    {
        private readonly FscPlayer raw;

        internal Player(FscPlayer raw) => this.raw = raw;

        /// <summary>Its seat.</summary>
        public int Seat => (int)raw.seat;

        /// <summary>Its start data.</summary>
        public ReadOnlySpan<byte> Data => Native.Span(raw.data);
    }

    /// <summary>A list for <c>foreach</c> that allocates nothing.</summary>
    public unsafe ref struct PlayerList
    {
        private readonly FscClient* client;
        private int index;

        internal PlayerList(FscClient* client, UIntPtr count)
        {
            this.client = client;
            (Count, index) = ((int)count, -1);
        }

        /// <summary>How many there are.</summary>
        public int Count { get; }

        /// <summary>For <c>foreach</c>.</summary>
        public Player Current
        {
            get
            {
                FscPlayer raw = default;
                Native.Check(Native.fsc_task_player(client, (UIntPtr)index, &raw, Native.SizeOf<FscPlayer>()));
                return new Player(raw);
            }
        }

        /// <summary>For <c>foreach</c>.</summary>
        public PlayerList GetEnumerator() => this;

        /// <summary>For <c>foreach</c>.</summary>
        public bool MoveNext() => ++index < Count;
    }
}
