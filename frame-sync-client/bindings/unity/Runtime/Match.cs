#nullable enable

using System;

namespace FrameSync
{
    /// <summary>What every client of a match agrees on.</summary>
    public sealed class Match
    {
        internal Match(in FscMatch raw)
        {
            Id = Native.Text(raw.id);
            Build = Native.Text(raw.build);
            Data = Native.Text(raw.data);
            Seats = (int)raw.seats;
            TickHz = raw.tick_hz != 0 ? (int)raw.tick_hz : (int?)null;
            Tick = TickHz is int hertz
                ? TimeSpan.FromTicks(TimeSpan.TicksPerSecond / hertz)
                : TimeSpan.FromMilliseconds(raw.tick_ms);
            Multiple = (int)raw.multiple;
            ChecksumFrames = (int)raw.checksum_frames;
            SpectatorDelay = TimeSpan.FromMilliseconds(raw.spectator_delay_ms);
            MaxPause = TimeSpan.FromMilliseconds(raw.max_pause_ms);
            Pauses = (int)raw.pauses;
            LoadTimeout = TimeSpan.FromMilliseconds(raw.load_timeout_ms);
            MinSeats = (int)raw.min_seats;
            SpeedBy = raw.speed_by;
            SlowDownTo = raw.slow_down_to != 0 ? (int)raw.slow_down_to : (int?)null;
            Save = raw.save.len != UIntPtr.Zero ? Native.Text(raw.save) : null;
            HostStarts = raw.host_starts != 0;
        }

        /// <summary>The match's id.</summary>
        public string Id { get; }

        /// <summary>The game's version; empty if none was given.</summary>
        public string Build { get; }

        /// <summary>Text that only the game reads, such as the map.</summary>
        public string Data { get; }

        /// <summary>How many seats it has.</summary>
        public int Seats { get; }

        /// <summary>The time between server frames.</summary>
        public TimeSpan Tick { get; }

        /// <summary>The server frames in a second, if that is a whole number.</summary>
        public int? TickHz { get; }

        /// <summary>The steps that one frame makes.</summary>
        public int Multiple { get; }

        /// <summary>The frames from one checksum to the next.</summary>
        public int ChecksumFrames { get; }

        /// <summary>How long frames are held back from spectators.</summary>
        public TimeSpan SpectatorDelay { get; }

        /// <summary>The longest pause; zero if there are none.</summary>
        public TimeSpan MaxPause { get; }

        /// <summary>How often each seat may pause.</summary>
        public int Pauses { get; }

        /// <summary>How long the start waits for seats that are not ready.</summary>
        public TimeSpan LoadTimeout { get; }

        /// <summary>The fewest ready seats with which it may start.</summary>
        public int MinSeats { get; }

        /// <summary>Whether it starts only on <see cref="Client.Begin"/>.</summary>
        public bool HostStarts { get; }

        /// <summary>Who may change its speed.</summary>
        public SpeedBy SpeedBy { get; }

        /// <summary>The percent of normal speed down to which it follows its slowest machine, if it does.</summary>
        public int? SlowDownTo { get; }

        /// <summary>The id of the saved game that it goes on from, or null.</summary>
        public string? Save { get; }

        /// <summary>The game time that one step stands for.</summary>
        public TimeSpan StepDuration => TimeSpan.FromTicks(Tick.Ticks / Multiple);
    }
}
