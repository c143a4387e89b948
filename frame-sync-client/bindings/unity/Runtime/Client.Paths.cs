#nullable enable

using System;
using static FrameSync.Native;

namespace FrameSync
{
    public sealed unsafe partial class Client
    {
        /// <summary>How one of the <see cref="ClientOptions.Paths"/> is doing; null if there is no such path.</summary>
        public PathStats? GetPathStats(int index)
        {
            FscPathStats raw;
            Status status = fsc_client_path_stats(Handle, (uint)Count(index, nameof(index)), &raw, SizeOf<FscPathStats>());
            return Check(status) ? new PathStats(raw) : (PathStats?)null;
        }

        /// <summary>Changes what one of the <see cref="ClientOptions.Paths"/> is.</summary>
        public void SetPath(int index, string via)
        {
            fixed (byte* text = Utf8(via, nameof(via))) Check(fsc_client_set_path(Handle, (uint)Count(index, nameof(index)), text));
        }

        /// <summary>
        /// Has that path use a bound UDP socket that the game has tied to a network, as Android
        /// requires. The client takes a duplicate; close your own, and do not read it.
        /// </summary>
        public void SetPathSocket(int index, IntPtr socket) =>
            Check(fsc_client_set_path_socket(Handle, (uint)Count(index, nameof(index)), (UIntPtr)(void*)socket));
    }

    /// <summary>How a path is doing, and all that it has carried since the client was made.</summary>
    public readonly struct PathStats
    {
        private readonly FscPathStats raw;

        internal PathStats(in FscPathStats raw) => this.raw = raw;

        /// <summary>What it is doing.</summary>
        public PathState State => raw.state;

        /// <summary>What carries it.</summary>
        public Carrier Carrier => raw.carrier;

        /// <summary>The smoothed round trip.</summary>
        public float RttMs => raw.rtt_ms;

        /// <summary>The share of the relay's recent packets that were lost, from 0 to 1.</summary>
        public float LossIn => raw.loss_in;

        /// <summary>The same for this client's packets.</summary>
        public float LossOut => raw.loss_out;

        /// <summary>UDP payload sent. IP and UDP add 28 bytes to each packet, or 48 with IPv6.</summary>
        public long BytesSent => (long)raw.bytes_sent;

        /// <summary>UDP payload received.</summary>
        public long BytesReceived => (long)raw.bytes_received;

        /// <summary>Datagrams sent.</summary>
        public long PacketsSent => (long)raw.packets_sent;

        /// <summary>Datagrams received.</summary>
        public long PacketsReceived => (long)raw.packets_received;
    }
}
