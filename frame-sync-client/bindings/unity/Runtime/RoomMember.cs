#nullable enable

using System;

namespace FrameSync
{
    /// <summary>One member of a room.</summary>
    public sealed class RoomMember
    {
        internal RoomMember(in FscMember raw)
        {
            (Id, Label, Data) = (raw.id, Native.Text(raw.label), Native.Span(raw.data).ToArray());
            Seat = raw.seat >= 0 ? raw.seat : (int?)null;
            (IsHost, IsReady, IsAway) = (raw.is_host != 0, raw.is_ready != 0, raw.is_away != 0);
        }

        /// <summary>Who it is.</summary>
        public uint Id { get; }

        /// <summary>The name that they chose. Others may have the same. Show it with rich text off.</summary>
        public string Label { get; }

        /// <summary>Their own bytes, which may be anything.</summary>
        public ReadOnlyMemory<byte> Data { get; }

        /// <summary>Their seat, or null for one who watches.</summary>
        public int? Seat { get; }

        /// <summary>Whether they are the host.</summary>
        public bool IsHost { get; }

        /// <summary>Whether they are ready for the next match.</summary>
        public bool IsReady { get; }

        /// <summary>Whether they have lost their link. Their place is kept for a while.</summary>
        public bool IsAway { get; }
    }
}
