#nullable enable

using System;
using System.Collections.Generic;
using static FrameSync.Native;

namespace FrameSync
{
    /// <summary>Where a game's rooms are, and who the player is.</summary>
    public sealed class RoomOptions
    {
        /// <summary>
        /// For the game of this name and version; a room lets in only those who give the same two. Each
        /// relay is "host:port", the URL of its web port, or the two with a space between them.
        /// </summary>
        public RoomOptions(string game, string build, params string[] relays) =>
            (Game, Build, Relays) = (game, build, new List<string>(relays));

        /// <summary>The game's name.</summary>
        public string Game { get; }

        /// <summary>The game's version.</summary>
        public string Build { get; }

        /// <summary>Up to eight relays that have one secret. The first is preferred.</summary>
        public List<string> Relays { get; }

        /// <summary>The name that the others see: up to 100 bytes.</summary>
        public string Label { get; set; } = "";

        /// <summary>The player's own data, which the others see: up to 256 bytes.</summary>
        public ReadOnlyMemory<byte> Data { get; set; }

        /// <summary>Enters to watch, and takes no seat. That works when the room is full or playing too.</summary>
        public bool Watch { get; set; }

        /// <summary>For a new room: gives a latecomer a seat that the running match has never used.</summary>
        public bool DropIn { get; set; }

        /// <summary>The client's options whose paths, timeouts and simulated link the room takes.</summary>
        public ClientOptions? Network { get; set; }

        /// <summary>The caller frees <paramref name="made"/>, even if this throws.</summary>
        internal unsafe void ToNative(FscRoomConfig** made)
        {
            fixed (byte* game = Utf8(Game, nameof(Game)), build = Utf8(Build, nameof(Build)))
            {
                Check(fsc_room_config_new(game, build, made));
            }
            FscRoomConfig* raw = *made;
            foreach (string relay in Relays)
            {
                fixed (byte* text = Utf8(relay, nameof(Relays))) Check(fsc_room_config_add_relay(raw, text));
            }
            fixed (byte* text = Utf8(Label, nameof(Label))) Check(fsc_room_config_set_label(raw, text));
            fixed (byte* bytes = Data.Span) Check(fsc_room_config_set_data(raw, bytes, (UIntPtr)Data.Length));
            Check(fsc_room_config_set_watch(raw, Flag(Watch)));
            Check(fsc_room_config_set_drop_in(raw, Flag(DropIn)));
            FscConfig* network = null;
            try
            {
                Network?.ToNative(&network);
                Check(fsc_room_config_set_network(raw, network));
            }
            finally
            {
                fsc_config_free(network);
            }
        }
    }
}
