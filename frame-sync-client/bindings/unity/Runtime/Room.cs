#nullable enable

using System;
using System.Collections.Generic;
using static FrameSync.Native;

namespace FrameSync
{
    /// <summary>
    /// One player's place in a room, where friends meet by a code and are given their tickets. No call
    /// waits for the network. Keep it while its match is played; disposing it leaves the room.
    /// </summary>
    /// <remarks>
    /// A method that asks for something returns false if too much is waiting or the player is out of the
    /// room. Otherwise that is done once and in order, or is denied by an event.
    /// </remarks>
    public sealed unsafe class Room : NativeObject
    {
        private delegate Status Opener(FscParams* match, FscRoomConfig* config, FscRoom** made);

        private Room(FscRoom* handle) : base(handle) { }

        /// <summary>How the room stands.</summary>
        public RoomState State => Standing.state;

        /// <summary>The code by which others join; empty until the player is in.</summary>
        public string Code => Text(Standing.code);

        /// <summary>The player's own id.</summary>
        public uint Me => Standing.me;

        /// <summary>Whether the player sets the parameters, removes members and starts.</summary>
        public bool IsHost => Standing.is_host != 0;

        /// <summary>Whether the player is the host, and all other players are there, ready and enough.</summary>
        public bool CanStart => Standing.can_start != 0;

        /// <summary>Whether the host keeps newcomers out.</summary>
        public bool IsLocked => Standing.is_locked != 0;

        private FscRoom* Handle => (FscRoom*)Pointer;

        private FscRoomStanding Standing
        {
            get
            {
                FscRoomStanding raw;
                Check(fsc_room_standing(Handle, &raw, SizeOf<FscRoomStanding>()));
                return raw;
            }
        }

        /// <summary>Makes a room with this player as its host. The id and build of the match are not used.</summary>
        public static Room Create(MatchOptions match, RoomOptions options) =>
            Enter(match ?? throw new ArgumentNullException(nameof(match)), options,
                (raw, config, made) => fsc_room_create(raw, config, made));

        /// <summary>Enters the room of this code, as typed. What cannot be a code throws <see cref="Status.BadCode"/>.</summary>
        public static Room Join(string code, RoomOptions options) =>
            Enter(null, options, (_, config, made) =>
            {
                fixed (byte* text = Utf8(code, nameof(code))) return fsc_room_join(text, config, made);
            });

        /// <summary>On an open relay, such as a <see cref="LanHost"/>: enters this game's room with no code, or makes it.</summary>
        public static Room Open(MatchOptions match, RoomOptions options) =>
            Enter(match ?? throw new ArgumentNullException(nameof(match)), options,
                (raw, config, made) => fsc_room_open(raw, config, made));

        /// <summary>After a restart of the game: goes back to the room and the seat of a ticket.</summary>
        public static Room Rejoin(string ticket, RoomOptions options) =>
            Enter(null, options, (_, config, made) =>
            {
                fixed (byte* text = Utf8(ticket, nameof(ticket))) return fsc_room_rejoin(text, config, made);
            });

        /// <summary>Gives the next piece of news, if there is any.</summary>
        public bool TryPollEvent(out RoomEvent news)
        {
            FscRoomEvent raw = default;
            bool found = Check(fsc_room_poll_event(Handle, &raw, SizeOf<FscRoomEvent>()));
            news = found ? new RoomEvent(raw) : default;
            return found;
        }

        /// <summary>Everybody in the room, in the order in which they came.</summary>
        public List<RoomMember> GetMembers()
        {
            var members = new List<RoomMember>();
            FscMember raw = default;
            while (Check(fsc_room_member(Handle, (UIntPtr)members.Count, &raw, SizeOf<FscMember>())))
            {
                members.Add(new RoomMember(raw));
            }
            return members;
        }

        /// <summary>The parameters of the next match; null until the player is in.</summary>
        public Match? GetMatch()
        {
            FscMatch raw = default;
            return Check(fsc_room_match(Handle, &raw, SizeOf<FscMatch>())) ? new Match(raw) : null;
        }

        /// <summary>Changes the name that the others see: up to 100 bytes.</summary>
        public bool SetLabel(string label)
        {
            fixed (byte* text = Utf8(label, nameof(label))) return Client.Taken(fsc_room_set_label(Handle, text));
        }

        /// <summary>Changes the player's own data: up to 256 bytes.</summary>
        public bool SetData(ReadOnlySpan<byte> data)
        {
            fixed (byte* bytes = data) return Client.Taken(fsc_room_set_data(Handle, bytes, (UIntPtr)data.Length));
        }

        /// <summary>
        /// Says whether the player is ready for the next match. Each start clears that. Call it after a
        /// match with either value, to tell the room that the player is back.
        /// </summary>
        public bool SetReady(bool ready) => Client.Taken(fsc_room_set_ready(Handle, Flag(ready)));

        /// <summary>Between matches, moves to a free seat, or with null to those who watch.</summary>
        public bool TakeSeat(int? seat) =>
            Client.Taken(fsc_room_take_seat(Handle, seat is int given ? (int)Count(given, nameof(seat)) : -1));

        /// <summary>Sends everybody a line of up to 500 bytes.</summary>
        public bool Chat(string line)
        {
            fixed (byte* text = Utf8(line, nameof(line))) return Client.Taken(fsc_room_chat(Handle, text));
        }

        /// <summary>For the host: sets the parameters of the next match.</summary>
        public bool SetMatch(MatchOptions match)
        {
            FscParams* raw = null;
            try
            {
                (match ?? throw new ArgumentNullException(nameof(match))).ToNative(&raw);
                return Client.Taken(fsc_room_set_params(Handle, raw));
            }
            finally
            {
                fsc_params_free(raw);
            }
        }

        /// <summary>
        /// For the host: has the next match go on from a saved game. Give the same to the client, as
        /// <see cref="ClientOptions.SavedGame"/>.
        /// </summary>
        public bool SetSavedGame(SavedGame save)
        {
            FscSavedGame* raw = (save ?? throw new ArgumentNullException(nameof(save))).ToNative();
            try
            {
                return Client.Taken(fsc_room_set_saved_game(Handle, raw));
            }
            finally
            {
                fsc_saved_game_free(raw);
            }
        }

        /// <summary>For the host: keeps newcomers out, or lets them in again.</summary>
        public bool SetLocked(bool locked) => Client.Taken(fsc_room_set_locked(Handle, Flag(locked)));

        /// <summary>For the host: removes a member from the room, though not from a running match.</summary>
        public bool Remove(uint member) => Client.Taken(fsc_room_remove(Handle, member));

        /// <summary>For the host: starts a match, or a rematch, if it <see cref="CanStart"/>.</summary>
        public bool Start() => Client.Taken(fsc_room_start(Handle));

        private protected override void Free(void* freed) => fsc_room_free((FscRoom*)freed);

        private static Room Enter(MatchOptions? match, RoomOptions options, Opener open)
        {
            if (options == null) throw new ArgumentNullException(nameof(options));
            RequireAbi();
            FscParams* raw = null;
            FscRoomConfig* config = null;
            try
            {
                match?.ToNative(&raw);
                options.ToNative(&config);
                FscRoom* made;
                Check(open(raw, config, &made));
                return new Room(made);
            }
            finally
            {
                fsc_params_free(raw);
                fsc_room_config_free(config);
            }
        }
    }
}
