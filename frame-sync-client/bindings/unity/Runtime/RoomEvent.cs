#nullable enable

namespace FrameSync
{
    /// <summary>Something that happened in a room. Properties that are not for its kind are zero or empty.</summary>
    public readonly struct RoomEvent
    {
        internal RoomEvent(in FscRoomEvent raw)
        {
            (Kind, Member, Error, Refusal) = (raw.kind, raw.member, raw.error, raw.refusal);
            (Text, Label) = (Native.Text(raw.text), Native.Text(raw.label));
        }

        /// <summary>What it is about. Skip a kind that you do not know.</summary>
        public RoomEventKind Kind { get; }

        /// <summary>Chat: the line. Started: the ticket for <see cref="Client.Join"/>. Denied, Failed: a sentence.</summary>
        public string Text { get; }

        /// <summary>Joined, Left, Chat: that member's id.</summary>
        public uint Member { get; }

        /// <summary>Joined, Left, Chat: that member's label.</summary>
        public string Label { get; }

        /// <summary>Failed: why.</summary>
        public Status Error { get; }

        /// <summary>Denied, Failed: why the relay refused, if it did.</summary>
        public RefusalKind Refusal { get; }
    }
}
