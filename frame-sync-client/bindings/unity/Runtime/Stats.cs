#nullable enable

namespace FrameSync
{
    /// <summary>What an update did.</summary>
    public readonly struct Progress
    {
        private readonly FscProgress raw;

        internal Progress(in FscProgress raw) => this.raw = raw;

        /// <summary>The confirmed steps run: 0 while buffering, 1 at normal speed, more to catch up.</summary>
        public int Steps => (int)raw.steps;

        /// <summary>The predicted steps run.</summary>
        public int PredictedSteps => (int)raw.predicted_steps;

        /// <summary>The predicted steps undone: the depth of the rollback.</summary>
        public int UndoneSteps => (int)raw.undone_steps;

        /// <summary>Where to draw between the state before the last step (0) and after it (1).</summary>
        public float Alpha => raw.alpha;

        /// <summary>The frame of the last confirmed step; null while there is no state to draw.</summary>
        public uint? Frame => raw.has_frame != 0 ? raw.frame : (uint?)null;

        /// <summary>How far a rejoin, a repair or a seek has got, from 0 to 1; null when live.</summary>
        public float? CatchUp => raw.catching_up != 0 ? raw.catch_up : (float?)null;

        /// <summary>Whether the next step is overdue, other than in a pause.</summary>
        public bool IsStalled => raw.stalled != 0;

        /// <summary>Whether this machine takes too long over its steps for the match's chosen speed.</summary>
        public bool IsTooSlow => raw.too_slow != 0;
    }

    /// <summary>How the match has run on this client.</summary>
    public readonly struct Stats
    {
        private readonly FscStats raw;

        internal Stats(in FscStats raw) => this.raw = raw;

        /// <summary>Whether there is a connection. Without one, its figures are zero.</summary>
        public bool HasLink => raw.has_link != 0;

        /// <summary>What carries the match: UDP, or a WebSocket where that is blocked.</summary>
        public Carrier Carrier => raw.carrier;

        /// <summary>The smoothed round trip.</summary>
        public float RttMs => raw.rtt_ms;

        /// <summary>The mean deviation of the round trip.</summary>
        public float JitterMs => raw.jitter_ms;

        /// <summary>The share of the relay's recent packets that were lost, from 0 to 1.</summary>
        public float LossIn => raw.loss_in;

        /// <summary>The same for this client's packets.</summary>
        public float LossOut => raw.loss_out;

        /// <summary>The time since the relay was last heard.</summary>
        public float SilenceMs => raw.silence_ms;

        /// <summary>UDP payload sent.</summary>
        public long BytesSent => (long)raw.bytes_sent;

        /// <summary>UDP payload received.</summary>
        public long BytesReceived => (long)raw.bytes_received;

        /// <summary>Datagrams sent.</summary>
        public long PacketsSent => (long)raw.packets_sent;

        /// <summary>Datagrams received.</summary>
        public long PacketsReceived => (long)raw.packets_received;

        /// <summary>Confirmed steps run.</summary>
        public long Steps => (long)raw.steps;

        /// <summary>Updates while the match was running.</summary>
        public long Updates => (long)raw.updates;

        /// <summary>Those of them that were stalled.</summary>
        public long StalledUpdates => (long)raw.stalled_updates;

        /// <summary>Runs of stalled updates.</summary>
        public long Stalls => (long)raw.stalls;

        /// <summary>The time from the latest frame's arrival to its first step.</summary>
        public float WaitMs => raw.wait_ms;

        /// <summary>The mean of that time.</summary>
        public float MeanWaitMs => raw.mean_wait_ms;

        /// <summary>How long the buffer means to hold a frame of typical delay.</summary>
        public float DepthMs => raw.depth_ms;

        /// <summary>How far the predicted state is ahead of the confirmed one.</summary>
        public float LeadMs => raw.lead_ms;

        /// <summary>The speed of play: 0 is waiting, 1 is normal, and more is catching up.</summary>
        public float SpeedUp => raw.speed_up;

        /// <summary>Frames that have arrived and not begun.</summary>
        public int QueuedFrames => (int)raw.queued_frames;

        /// <summary>Updates that undid predicted steps.</summary>
        public long Rollbacks => (long)raw.rollbacks;

        /// <summary>The steps that they undid.</summary>
        public long UndoneSteps => (long)raw.undone_steps;

        /// <summary>How long before its frame closed the relay had the latest input; 0 if that was late.</summary>
        public float InputMarginMs => raw.input_margin_ms;

        /// <summary>How often the relay has reported an input as too late for its frame.</summary>
        public long LateInputs => (long)raw.late_inputs;
    }

    /// <summary>One seat's connection, as the relay tells it once a second.</summary>
    public readonly struct SeatLink
    {
        private readonly FscSeatLink raw;

        internal SeatLink(in FscSeatLink raw) => this.raw = raw;

        /// <summary>The seat.</summary>
        public int Seat => (int)raw.seat;

        /// <summary>What it is doing.</summary>
        public SeatState State => raw.state;

        /// <summary>Its round trip to the relay.</summary>
        public int PingMs => (int)raw.ping_ms;

        /// <summary>The share of its packets that are lost, in the worse direction.</summary>
        public int LossPercent => (int)raw.loss_percent;

        /// <summary>How many frames its game is behind the relay.</summary>
        public int LagFrames => (int)raw.lag_frames;

        /// <summary>Whether its machine cannot run the game at the speed that was chosen.</summary>
        public bool IsSlow => raw.slow != 0;
    }
}
