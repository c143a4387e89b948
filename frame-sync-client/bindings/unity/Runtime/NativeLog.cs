#nullable enable

using System;
using static FrameSync.Native;

namespace FrameSync
{
    /// <summary>The native library's log. Its latest 1,024 lines wait to be polled.</summary>
    public static unsafe class NativeLog
    {
        /// <summary>Sets how much is logged. By default nothing is.</summary>
        public static void SetLevel(LogLevel level) => Check(fsc_log_set_level((int)level));

        /// <summary>Gives the oldest line, if there is any.</summary>
        public static bool TryPoll(out LogLevel level, out string text) => TryPoll(out level, out text, out _);

        /// <summary>The same, with the time at which it was logged.</summary>
        public static bool TryPoll(out LogLevel level, out string text, out DateTimeOffset time)
        {
            FscLogLine line = default;
            bool found = Check(fsc_log_poll(&line, SizeOf<FscLogLine>()));
            (level, text) = (line.level, Text(line.text));
            time = DateTimeOffset.FromUnixTimeMilliseconds((long)line.unix_ms);
            return found;
        }
    }
}
