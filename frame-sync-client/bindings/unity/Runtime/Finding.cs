#nullable enable

namespace FrameSync
{
    /// <summary>The first fault that a check of a replay has found.</summary>
    public sealed class Finding
    {
        private readonly string text;

        internal Finding(in FscFinding raw) =>
            (Kind, Frame, Step, text) = (raw.kind, raw.frame, (long)raw.step, Native.Text(raw.text));

        /// <summary>What it is.</summary>
        public FindingKind Kind { get; }

        /// <summary>The server frame, for the kinds that have one.</summary>
        public uint Frame { get; }

        /// <summary>From the determinism checker: the step after which the state differed.</summary>
        public long Step { get; }

        /// <summary>The same in English, with what to look for.</summary>
        public override string ToString() => text;
    }
}
