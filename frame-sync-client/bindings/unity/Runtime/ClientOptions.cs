#nullable enable

using System;
using static FrameSync.Native;

namespace FrameSync
{
    /// <summary>A client's settings. Null stands for the default, which suits most games.</summary>
    public sealed class ClientOptions
    {
        /// <summary>The player's start data, such as a loadout, of up to 4 KiB.</summary>
        public byte[]? StartData { get; set; }

        /// <summary>The game's own version. The client is refused if the match is for another.</summary>
        public string? Build { get; set; }

        /// <summary>The saved game that the match goes on from. Players who lack it get it from one who has it.</summary>
        public SavedGame? SavedGame { get; set; }

        /// <summary>Keeps the client loading until <see cref="Client.Ready"/> gives the start data.</summary>
        public bool ManualReady { get; set; }

        /// <summary>See <see cref="Client.SetPrediction"/>. A game with rollback has it anyway.</summary>
        public bool Prediction { get; set; }

        /// <summary>See <see cref="Client.SetInputDelay"/>.</summary>
        public byte InputDelay { get; set; }

        /// <summary>The most steps that may be guesses, past which the game waits: by default 600 ms and two ticks.</summary>
        public byte? MaxRollback { get; set; }

        /// <summary>Server frames held back to hide jitter. By default that adapts to the link.</summary>
        public byte? FixedBuffer { get; set; }

        /// <summary>How long one update may spend on catching up: 8 ms by default.</summary>
        public TimeSpan? TimeBudget { get; set; }

        /// <summary>Lets acks wait about 200 ms for data to ride on, instead of about 100 ms.</summary>
        public bool WifiAcks { get; set; }

        /// <summary>
        /// Up to four ways to the relay, the preferred one first: an interface's name, an IP address
        /// of this device, "any", or "none" for one that <see cref="Client.SetPathSocket"/> names later.
        /// </summary>
        public string[]? Paths { get; set; }

        /// <summary>Has a second path carry the match at all times, and not only while the first is in doubt.</summary>
        public bool AlwaysBothPaths { get; set; }

        /// <summary>How long the first attempt waits for a relay: 10 s by default.</summary>
        public TimeSpan? ConnectTimeout { get; set; }

        /// <summary>How long the client looks for a match that it has lost: 10 minutes by default.</summary>
        public TimeSpan? RejoinTimeout { get; set; }

        /// <summary>The most bytes of frames that the client keeps: 72 MiB by default.</summary>
        public int? MaxHistory { get; set; }

        /// <summary>The most bytes that a snapshot may decompress to: 64 MiB by default.</summary>
        public int? MaxState { get; set; }

        /// <summary>A replay file to record in. It is complete once the client is disposed.</summary>
        public string? Record { get; set; }

        /// <summary>How often the recording gets a snapshot, for quick seeking. By default never.</summary>
        public TimeSpan? RecordSnapshots { get; set; }

        /// <summary>Where the client's state is written after a desync, for <c>relay-server explain</c>.</summary>
        public string? DumpDirectory { get; set; }

        /// <summary>The seed of an offline match, which is random by default.</summary>
        public ulong? OfflineSeed { get; set; }

        /// <summary>A simulated link to play behind, such as lte or bad; wifi+lte makes two paths.</summary>
        public string? Link { get; set; }

        /// <summary>The seed of that link's chances.</summary>
        public ulong LinkSeed { get; set; }

        /// <summary>The caller frees <paramref name="made"/>, even if this throws.</summary>
        internal unsafe void ToNative(FscConfig** made)
        {
            if (ManualReady && StartData != null)
            {
                throw new ArgumentException("With ManualReady, give the start data to Client.Ready.");
            }
            Check(fsc_config_new(made));
            FscConfig* raw = *made;
            fixed (byte* data = StartData)
            {
                Check(fsc_config_set_start_data(raw, data, (UIntPtr)(StartData?.Length ?? 0)));
            }
            if (Build != null)
            {
                fixed (byte* text = Utf8(Build, nameof(Build))) Check(fsc_config_set_build(raw, text));
            }
            if (SavedGame != null)
            {
                FscSavedGame* save = SavedGame.ToNative();
                Status status = fsc_config_set_saved_game(raw, save);
                fsc_saved_game_free(save);
                Check(status);
            }
            if (ManualReady) Check(fsc_config_set_manual_ready(raw));
            if (Prediction) Check(fsc_config_set_prediction(raw, Flag(true)));
            Check(fsc_config_set_input_delay(raw, InputDelay));
            if (MaxRollback is byte maxRollback) Check(fsc_config_set_max_rollback(raw, maxRollback));
            if (FixedBuffer is byte fixedBuffer) Check(fsc_config_set_fixed_buffer(raw, fixedBuffer));
            if (TimeBudget is TimeSpan timeBudget)
            {
                Check(fsc_config_set_time_budget(raw, Microseconds(timeBudget, nameof(TimeBudget))));
            }
            Check(fsc_config_set_wifi_acks(raw, Flag(WifiAcks)));
            foreach (string via in Paths ?? Array.Empty<string>())
            {
                fixed (byte* text = Utf8(via, nameof(Paths))) Check(fsc_config_add_path(raw, text));
            }
            Check(fsc_config_set_always_both_paths(raw, Flag(AlwaysBothPaths)));
            if (ConnectTimeout is TimeSpan connectTimeout)
            {
                Check(fsc_config_set_connect_timeout(raw, Milliseconds(connectTimeout, nameof(ConnectTimeout))));
            }
            if (RejoinTimeout is TimeSpan rejoinTimeout)
            {
                Check(fsc_config_set_rejoin_timeout(raw, Milliseconds(rejoinTimeout, nameof(RejoinTimeout))));
            }
            if (MaxHistory is int maxHistory)
            {
                Check(fsc_config_set_max_history(raw, (UIntPtr)Count(maxHistory, nameof(MaxHistory))));
            }
            if (MaxState is int maxState)
            {
                Check(fsc_config_set_max_state(raw, (UIntPtr)Count(maxState, nameof(MaxState))));
            }
            if (Record != null)
            {
                fixed (byte* text = Utf8(Record, nameof(Record))) Check(fsc_config_set_record(raw, text));
            }
            if (RecordSnapshots is TimeSpan recordSnapshots)
            {
                Check(fsc_config_set_record_snapshots(raw, Milliseconds(recordSnapshots, nameof(RecordSnapshots))));
            }
            if (DumpDirectory != null)
            {
                fixed (byte* text = Utf8(DumpDirectory, nameof(DumpDirectory))) Check(fsc_config_set_dump_dir(raw, text));
            }
            if (OfflineSeed is ulong offlineSeed) Check(fsc_config_set_offline_seed(raw, offlineSeed));
            if (Link != null)
            {
                fixed (byte* text = Utf8(Link, nameof(Link))) Check(fsc_config_set_link(raw, text, LinkSeed));
            }
        }
    }
}
