#nullable enable

using System;
using static FrameSync.Native;

namespace FrameSync
{
    public sealed unsafe partial class Client
    {
        private byte[] unconfirmedBuffer = new byte[256];

        /// <summary>
        /// Sends a command of up to 4 KiB. Every client executes it once, after this seat's earlier ones.
        /// </summary>
        /// <returns>The id by which an event reports its outcome, or null if it was not taken.</returns>
        public ulong? Send(ReadOnlySpan<byte> payload)
        {
            ulong id;
            fixed (byte* bytes = payload)
            {
                return Taken(fsc_client_send(Handle, bytes, (UIntPtr)payload.Length, &id)) ? id : (ulong?)null;
            }
        }

        /// <summary>
        /// Like <see cref="Send"/>, for a command that runs in a given frame, up to 2 s ahead. If it
        /// comes too late, it runs in the next frame or is discarded.
        /// </summary>
        public ulong? SendAt(uint frame, ReadOnlySpan<byte> payload, bool discardLate = false)
        {
            ulong id;
            fixed (byte* bytes = payload)
            {
                var length = (UIntPtr)payload.Length;
                Status status = fsc_client_send_at(Handle, frame, Flag(discardLate), bytes, length, &id);
                return Taken(status) ? id : (ulong?)null;
            }
        }

        /// <summary>
        /// Sends a message outside the frames, such as chat, to some seats or by default to all. It must
        /// not steer the simulation.
        /// </summary>
        public bool SendSide(ReadOnlySpan<byte> message, SeatSet? to = null)
        {
            FscSeats seats = to.GetValueOrDefault().Bits;
            fixed (byte* bytes = message)
            {
                var length = (UIntPtr)message.Length;
                return Taken(fsc_client_send_side(Handle, to.HasValue ? &seats : null, bytes, length));
            }
        }

        /// <summary>
        /// Sets the input that the player is holding, such as a stick, which <see cref="Step.Held"/>
        /// repeats. Only changes are sent, and a frame keeps only its last change.
        /// </summary>
        public bool Hold(ReadOnlySpan<byte> input)
        {
            fixed (byte* bytes = input) return Taken(fsc_client_hold(Handle, bytes, (UIntPtr)input.Length));
        }

        /// <summary>Says that the player has loaded. See <see cref="ClientOptions.ManualReady"/>.</summary>
        public bool Ready(ReadOnlySpan<byte> data)
        {
            fixed (byte* bytes = data) return Taken(fsc_client_ready(Handle, bytes, (UIntPtr)data.Length));
        }

        /// <summary>
        /// Reports the match's result, worked out from confirmed steps alone. Keep updating until the
        /// match has ended.
        /// </summary>
        public bool Finish(ReadOnlySpan<byte> result)
        {
            fixed (byte* bytes = result) return Taken(fsc_client_finish(Handle, bytes, (UIntPtr)result.Length));
        }

        /// <summary>Starts a match whose host starts it, if this is its lowest ready seat.</summary>
        public bool Begin() => Taken(fsc_client_begin(Handle));

        /// <summary>Asks for a pause, or pauses a replay. An event tells if it is denied.</summary>
        public bool Pause() => Taken(fsc_client_pause(Handle));

        /// <summary>Ends a pause.</summary>
        public bool Resume() => Taken(fsc_client_resume(Handle));

        /// <summary>
        /// Asks for frames to come at this percent of normal speed, from 25 to 400. An event tells if it is denied.
        /// </summary>
        public bool RequestSpeed(int percent) => Taken(fsc_client_request_speed(Handle, Count(percent, nameof(percent))));

        /// <summary>
        /// Saves a game that has <see cref="ISnapshots"/>, running or paused. An update then gives
        /// <see cref="EventKind.Saved"/>.
        /// </summary>
        public bool Save() => Taken(fsc_client_save(Handle));

        /// <summary>Gives up the seat for good, after the commands already sent.</summary>
        public void Leave() => Check(fsc_client_leave(Handle));

        /// <summary>
        /// Gives one of this client's commands that no confirmed step has run yet, oldest first, from
        /// which a game can answer a click at once. The next call overwrites the payload.
        /// </summary>
        public bool TryGetUnconfirmed(int index, out ulong id, out ReadOnlySpan<byte> payload)
        {
            FscUnconfirmed raw = default;
            var at = (UIntPtr)Count(index, nameof(index));
            bool found = Check(fsc_client_unconfirmed(Handle, at, &raw, SizeOf<FscUnconfirmed>()));
            id = raw.id;
            payload = Keep(raw.payload, ref unconfirmedBuffer).Span;
            return found;
        }

        // The network decides these two at any moment, so no caller could avoid an exception for them.
        internal static bool Taken(Status status) =>
            status != Status.Full && status != Status.Closed && Check(status);
    }
}
