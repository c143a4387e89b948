#nullable enable

using System;

namespace FrameSync
{
    /// <summary>A match's speed and pause, for the game's UI. It must not steer the simulation.</summary>
    public readonly struct Tempo
    {
        private readonly FscTempo raw;

        internal Tempo(in FscTempo raw) => this.raw = raw;

        /// <summary>How fast frames come, in percent of normal speed.</summary>
        public int Speed => (int)raw.speed;

        /// <summary>What the players have set. It is more while the match follows a slow machine.</summary>
        public int ChosenSpeed => (int)raw.chosen_speed;

        /// <summary>Whether the match is paused.</summary>
        public bool IsPaused => raw.paused != 0;

        /// <summary>Who paused it.</summary>
        public int? PausedBy => raw.has_paused_by != 0 ? (int)raw.paused_by : (int?)null;

        /// <summary>When the pause ends by itself, to the second, for a player or a referee on a relay.</summary>
        public TimeSpan? PauseLeft =>
            raw.has_pause_left != 0 ? TimeSpan.FromMilliseconds(raw.pause_left_ms) : (TimeSpan?)null;

        /// <summary>How often this seat may still pause, for a player on a relay.</summary>
        public int? PausesLeft =>
            raw.has_pauses_left != 0 ? (int)Math.Min(raw.pauses_left, int.MaxValue) : (int?)null;
    }
}
