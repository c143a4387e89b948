#nullable enable

using System;
using static FrameSync.Native;

namespace FrameSync
{
    /// <summary>
    /// The parameters of an offline match, or of a room's. Other matches have theirs
    /// in the ticket. Null stands for the default.
    /// </summary>
    public sealed class MatchOptions
    {
        /// <summary>A match of 1 to 128 seats.</summary>
        public MatchOptions(string id, int seats) => (Id, Seats) = (id, seats);

        /// <summary>The match's id, which names the room.</summary>
        public string Id { get; }

        /// <summary>How many seats it has.</summary>
        public int Seats { get; }

        /// <summary>The time between server frames: 10 to 1,000 ms, 66 by default.</summary>
        public TimeSpan? Tick { get; set; }

        /// <summary>The server frames in a second, from 1 to 240, in place of <see cref="Tick"/>.</summary>
        public int? TickHz { get; set; }

        /// <summary>The steps that one frame makes: 1 to 64, 2 by default.</summary>
        public int? Multiple { get; set; }

        /// <summary>The game's version. Players with different ones cannot meet.</summary>
        public string? Build { get; set; }

        /// <summary>Text that only the game reads, such as the map.</summary>
        public string? Data { get; set; }

        /// <summary>The time between checksums: 10 ms to a minute, 1 s by default.</summary>
        public TimeSpan? ChecksumInterval { get; set; }

        /// <summary>How long frames are held back from spectators: 0 by default.</summary>
        public TimeSpan? SpectatorDelay { get; set; }

        /// <summary>The longest pause. By default there are none.</summary>
        public TimeSpan? MaxPause { get; set; }

        /// <summary>How often each seat may pause: 10 times by default.</summary>
        public int? Pauses { get; set; }

        /// <summary>How long the start waits for seats that are not ready: 60 s by default.</summary>
        public TimeSpan? LoadTimeout { get; set; }

        /// <summary>The fewest ready seats with which the match may start: by default over half, or 1 in a room.</summary>
        public int? MinSeats { get; set; }

        /// <summary>Whether it waits for its lowest ready seat's <see cref="Client.Begin"/>.</summary>
        public bool HostStarts { get; set; }

        /// <summary>Who may change its speed: nobody by default.</summary>
        public SpeedBy SpeedBy { get; set; }

        /// <summary>Has it follow its slowest machine, down to this percent of normal speed.</summary>
        public int? SlowDownTo { get; set; }

        /// <summary>The caller frees <paramref name="made"/>, even if this throws.</summary>
        internal unsafe void ToNative(FscParams** made)
        {
            if (Tick != null && TickHz != null) throw new ArgumentException("Give Tick or TickHz, not both.");
            if (Tick is TimeSpan given && given.Ticks % TimeSpan.TicksPerMillisecond != 0)
            {
                throw new ArgumentException("Tick must be whole milliseconds; for an exact rate, give TickHz.");
            }
            fixed (byte* id = Utf8(Id, nameof(Id))) Check(fsc_params_new(id, Count(Seats, nameof(Seats)), made));
            FscParams* raw = *made;
            if (Tick is TimeSpan tick) Check(fsc_params_set_tick(raw, Milliseconds(tick, nameof(Tick))));
            if (TickHz is int hertz) Check(fsc_params_set_tick_hz(raw, Count(hertz, nameof(TickHz))));
            if (Multiple is int multiple)
            {
                Check(fsc_params_set_multiple(raw, Count(multiple, nameof(Multiple))));
            }
            if (Build != null)
            {
                fixed (byte* text = Utf8(Build, nameof(Build))) Check(fsc_params_set_build(raw, text));
            }
            if (Data != null)
            {
                fixed (byte* text = Utf8(Data, nameof(Data))) Check(fsc_params_set_data(raw, text));
            }
            if (ChecksumInterval is TimeSpan checksumInterval)
            {
                Check(fsc_params_set_checksum_interval(raw, Milliseconds(checksumInterval, nameof(ChecksumInterval))));
            }
            if (SpectatorDelay is TimeSpan spectatorDelay)
            {
                Check(fsc_params_set_spectator_delay(raw, Milliseconds(spectatorDelay, nameof(SpectatorDelay))));
            }
            if (MaxPause is TimeSpan maxPause)
            {
                Check(fsc_params_set_max_pause(raw, Milliseconds(maxPause, nameof(MaxPause))));
            }
            if (Pauses is int pauses) Check(fsc_params_set_pauses(raw, Count(pauses, nameof(Pauses))));
            if (LoadTimeout is TimeSpan loadTimeout)
            {
                Check(fsc_params_set_load_timeout(raw, Milliseconds(loadTimeout, nameof(LoadTimeout))));
            }
            if (MinSeats is int minSeats)
            {
                Check(fsc_params_set_min_seats(raw, Count(minSeats, nameof(MinSeats))));
            }
            if (SlowDownTo is int slowDownTo)
            {
                Check(fsc_params_set_slow_down_to(raw, Count(slowDownTo, nameof(SlowDownTo))));
            }
            Check(fsc_params_set_speed_by(raw, (int)SpeedBy));
            Check(fsc_params_set_host_starts(raw, Flag(HostStarts)));
        }
    }
}
