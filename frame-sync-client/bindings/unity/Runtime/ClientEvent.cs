#nullable enable

using System;

namespace FrameSync
{
    /// <summary>
    /// News for the game's UI. It must not steer the simulation, since each client learns it at
    /// another moment. Properties that are not for its kind are zero, empty or null.
    /// </summary>
    public readonly struct ClientEvent
    {
        private readonly FscEvent raw;

        internal ClientEvent(in FscEvent raw, ref byte[] buffer)
        {
            this.raw = raw;
            Data = Native.Keep(raw.data, ref buffer);
            Text = Native.Text(raw.text);
            Path = Native.Text(raw.path);
        }

        /// <summary>What it is about. Skip a kind that you do not know.</summary>
        public EventKind Kind => raw.kind;

        /// <summary>Side: the message. Ended: the agreed result. Saved: the file. The next poll overwrites it.</summary>
        public ReadOnlyMemory<byte> Data { get; }

        /// <summary>Connected, Moved: the relay. Saved: its id. Verdict, WriteFailed, SaveFailed, Ended, Failed: a sentence.</summary>
        public string Text { get; }

        /// <summary>Dumped, WriteFailed: the file.</summary>
        public string Path { get; }

        /// <summary>Command, if executed; Verdict; Repaired, if from a snapshot; Dumped; ReplayDiverged.</summary>
        public uint? Frame => raw.has_frame != 0 ? raw.frame : (uint?)null;

        /// <summary>Side: the sender, or null for the referee.</summary>
        public int? Seat => raw.has_seat != 0 ? (int)raw.seat : (int?)null;

        /// <summary>Verdict: the seats named. Ended: those that reported another result.</summary>
        public SeatSet Seats => new SeatSet(raw.seats);

        /// <summary>Command: the id that sending it gave.</summary>
        public ulong CommandId => raw.command;

        /// <summary>Command: what became of it.</summary>
        public CommandOutcome CommandOutcome => raw.command_outcome;

        /// <summary>Verdict: the finding.</summary>
        public VerdictKind Verdict => raw.verdict;

        /// <summary>Ended: why.</summary>
        public EndReason EndReason => raw.end_reason;

        /// <summary>Ended: how far the players agree about the result.</summary>
        public OutcomeKind Outcome => raw.outcome;

        /// <summary>Ended: whether checksums were disputed during the match.</summary>
        public bool IsFlagged => raw.flagged != 0;

        /// <summary>Failed: why.</summary>
        public Status Error => raw.error;

        /// <summary>Failed: why the relay refused, if it did.</summary>
        public RefusalKind Refusal => raw.refusal;
    }
}
