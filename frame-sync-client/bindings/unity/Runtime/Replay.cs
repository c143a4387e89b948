#nullable enable

using System;
using static FrameSync.Native;

namespace FrameSync
{
    /// <summary>A recorded match, for <see cref="Client.Play"/>.</summary>
    public sealed unsafe class Replay
    {
        private readonly byte[] file;

        /// <summary>Reads the contents of a replay file.</summary>
        public Replay(ReadOnlySpan<byte> file)
        {
            RequireAbi();
            this.file = file.ToArray();
            FscReplay* replay = ToNative();
            try
            {
                FscMatch match;
                FscReplayInfo info;
                Check(fsc_replay_match(replay, &match, SizeOf<FscMatch>()));
                Check(fsc_replay_info(replay, &info, SizeOf<FscReplayInfo>()));
                Match = new Match(match);
                FrameCount = info.frame_count;
                EndReason = info.ended != 0 ? info.end_reason : (EndReason?)null;
                Result = info.has_result != 0 ? Span(info.result).ToArray() : null;
                Flaw = info.flaw.len != UIntPtr.Zero ? Text(info.flaw) : null;
            }
            finally
            {
                fsc_replay_free(replay);
            }
        }

        /// <summary>The match's parameters.</summary>
        public Match Match { get; }

        /// <summary>How many frames it has.</summary>
        public uint FrameCount { get; }

        /// <summary>Why the match ended; null if the recording stops before that.</summary>
        public EndReason? EndReason { get; }

        /// <summary>The recorded result, or null.</summary>
        public byte[]? Result { get; }

        /// <summary>Where and how the file is cut or damaged, or null. It plays up to there.</summary>
        public string? Flaw { get; }

        internal FscReplay* ToNative()
        {
            FscReplay* replay;
            fixed (byte* bytes = file) Check(fsc_replay_read(bytes, (UIntPtr)file.Length, &replay));
            return replay;
        }
    }
}
