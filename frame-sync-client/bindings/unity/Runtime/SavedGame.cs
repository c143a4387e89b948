#nullable enable

using System;
using static FrameSync.Native;

namespace FrameSync
{
    /// <summary>A saved game, for <see cref="ClientOptions.SavedGame"/>.</summary>
    public sealed unsafe class SavedGame
    {
        private readonly byte[] file;

        /// <summary>Reads the contents of a saved game's file, which <see cref="EventKind.Saved"/> gave.</summary>
        public SavedGame(ReadOnlySpan<byte> file)
        {
            RequireAbi();
            this.file = file.ToArray();
            FscSavedGame* save = ToNative();
            try
            {
                FscSavedGameInfo info;
                Check(fsc_saved_game_info(save, &info, SizeOf<FscSavedGameInfo>()));
                (Id, Match) = (Text(info.id), new Match(info.saved_match));
                (Steps, Seats) = ((long)info.steps, new SeatSet(info.seats));
            }
            finally
            {
                fsc_saved_game_free(save);
            }
        }

        /// <summary>What the tickets of a later match name it by, in their claim <c>save</c>.</summary>
        public string Id { get; }

        /// <summary>The parameters of the match that was saved.</summary>
        public Match Match { get; }

        /// <summary>The steps that had been run. The first step of a later match has this number.</summary>
        public long Steps { get; }

        /// <summary>The seats that had joined and not gone for good.</summary>
        public SeatSet Seats { get; }

        internal FscSavedGame* ToNative()
        {
            FscSavedGame* save;
            fixed (byte* bytes = file) Check(fsc_saved_game_read(bytes, (UIntPtr)file.Length, &save));
            return save;
        }
    }
}
