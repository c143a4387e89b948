#nullable enable

using System;
using System.Collections.Generic;
using System.Text;
using static FrameSync.Native;

namespace FrameSync
{
    /// <summary>
    /// One participant in one match. No call waits for the network: a thread keeps the connection
    /// going, however long the game takes between updates. Disposing it keeps its seat for a rejoin,
    /// unless <see cref="Leave"/> came first.
    /// </summary>
    /// <remarks>
    /// A method that sends returns false or null if too much is waiting or the match is over. Anything
    /// else that goes wrong throws <see cref="FrameSyncException"/>.
    /// </remarks>
    public sealed unsafe partial class Client : NativeObject
    {
        private delegate Status Opener(FscParams* match, FscConfig* config, FscClient** made);

        private delegate Status ReplayOpener(FscReplay* replay, FscConfig* config, FscClient** made);

        private byte[] eventBuffer = new byte[256];
        private Match? match;

        private Client(FscClient* handle) : base(handle) { }

        /// <summary>Where the client stands with its match.</summary>
        public State State => Standing.state;

        /// <summary>Whether it has ended, left or failed.</summary>
        public bool IsOver => Standing.over != 0;

        /// <summary>What it may do.</summary>
        public Role Role => Standing.role;

        /// <summary>Its seat, if it is a player.</summary>
        public int? Seat => Standing is { role: Role.Player } now ? (int)now.seat : (int?)null;

        /// <summary>An estimate of the frame that the relay had closed last, at the last update.</summary>
        public uint? RelayFrame => Standing is { has_frames: 1 } now ? now.relay_frame : (uint?)null;

        /// <summary>An estimate of the frame in which a command sent now runs.</summary>
        public uint? LandingFrame => Standing is { has_frames: 1 } now ? now.landing_frame : (uint?)null;

        /// <summary>The match's parameters; null until an open relay has let the client in.</summary>
        public Match? Match
        {
            get
            {
                FscMatch raw = default;
                if (match == null && Check(fsc_client_match(Handle, &raw, SizeOf<FscMatch>())))
                {
                    match = new Match(raw);
                }
                return match;
            }
        }

        /// <summary>How the link is doing, and how smoothly the match has run.</summary>
        public Stats Stats
        {
            get
            {
                FscStats raw;
                Check(fsc_client_stats(Handle, &raw, SizeOf<FscStats>()));
                return new Stats(raw);
            }
        }

        /// <summary>The match's speed and pause, as far as the client has heard.</summary>
        public Tempo Tempo
        {
            get
            {
                FscTempo raw;
                Check(fsc_client_tempo(Handle, &raw, SizeOf<FscTempo>()));
                return new Tempo(raw);
            }
        }

        private FscClient* Handle => (FscClient*)Pointer;

        private FscStanding Standing
        {
            get
            {
                FscStanding raw;
                Check(fsc_client_standing(Handle, &raw, SizeOf<FscStanding>()));
                return raw;
            }
        }

        /// <summary>
        /// Joins the match that a ticket names, or rejoins it. This returns at once; events tell how it goes.
        /// </summary>
        public static Client Join(string ticket, ClientOptions? options = null) =>
            Open(null, options, (_, config, made) =>
            {
                fixed (byte* text = Utf8(ticket, nameof(ticket))) return fsc_client_join(text, config, made);
            });

        /// <summary>
        /// Joins a room on an open relay ("host:port"), such as a <see cref="LanHost"/>. The first
        /// player's parameters are the match's. The player's name gives no seat: to come back,
        /// keep <see cref="GetTicket"/> and <see cref="Join"/> with it.
        /// </summary>
        public static Client JoinOpen(string relay, MatchOptions match, string player, ClientOptions? options = null) =>
            Open(match ?? throw new ArgumentNullException(nameof(match)), options, (room, config, made) =>
            {
                fixed (byte* address = Utf8(relay, nameof(relay)), name = Utf8(player, nameof(player)))
                {
                    return fsc_client_join_open(address, room, name, config, made);
                }
            });

        /// <summary>Plays a match with no relay, in seat 0.</summary>
        public static Client Offline(MatchOptions match, ClientOptions? options = null) =>
            Open(match ?? throw new ArgumentNullException(nameof(match)), options,
                (room, config, made) => fsc_client_offline(room, config, made));

        /// <summary>
        /// Plays a replay. <see cref="Pause"/>, <see cref="SetSpeed"/> and <see cref="Seek"/> steer it.
        /// </summary>
        public static Client Play(Replay replay, ClientOptions? options = null) =>
            OpenOn(replay, options, (read, config, made) => fsc_client_replay(read, config, made));

        /// <summary>Gives the next piece of news, if there is any. A game need not ask.</summary>
        public bool TryPollEvent(out ClientEvent news)
        {
            FscEvent raw = default;
            bool found = Check(fsc_client_poll_event(Handle, &raw, SizeOf<FscEvent>()));
            news = found ? new ClientEvent(raw, ref eventBuffer) : default;
            return found;
        }

        /// <summary>Replaces a list's contents with every seat's state, ping and lag.</summary>
        public void GetRoster(List<SeatLink> roster)
        {
            if (roster == null) throw new ArgumentNullException(nameof(roster));
            roster.Clear();
            FscSeatLink raw = default;
            while (Check(fsc_client_roster(Handle, (UIntPtr)roster.Count, &raw, SizeOf<FscSeatLink>())))
            {
                roster.Add(new SeatLink(raw));
            }
        }

        /// <summary>The ticket with which a restarted app can rejoin, or null if there is none.</summary>
        public string? GetTicket()
        {
            byte[]? text = CopyOut((buffer, room, length) => fsc_client_ticket(Handle, buffer, room, length));
            return text == null ? null : Encoding.UTF8.GetString(text, 0, text.Length - 1);
        }

        /// <summary>The replay of an offline match so far, as the contents of a file.</summary>
        public byte[] GetReplayBytes() =>
            CopyOut((buffer, room, length) => fsc_client_replay_bytes(Handle, buffer, room, length))!;

        /// <summary>Sets the speed of a replay: 1 is that of the match, and 0 stands still.</summary>
        public void SetSpeed(double speed) => Check(fsc_client_set_speed(Handle, speed));

        /// <summary>Has the next updates bring a replay to the state after a frame.</summary>
        public void Seek(uint frame) => Check(fsc_client_seek(Handle, frame));

        /// <summary>Makes an offline client act for another seat, which joins with <see cref="Ready"/>.</summary>
        public void SwitchSeat(int seat) => Check(fsc_client_switch_seat(Handle, Count(seat, nameof(seat))));

        private static Client OpenOn(Replay replay, ClientOptions? options, ReplayOpener open)
        {
            FscReplay* read = (replay ?? throw new ArgumentNullException(nameof(replay))).ToNative();
            try
            {
                return Open(null, options, (_, config, made) => open(read, config, made));
            }
            finally
            {
                fsc_replay_free(read);
            }
        }

        private static Client Open(MatchOptions? match, ClientOptions? options, Opener open)
        {
            RequireAbi();
            FscParams* room = null;
            FscConfig* config = null;
            try
            {
                match?.ToNative(&room);
                options?.ToNative(&config);
                FscClient* made;
                Check(open(room, config, &made));
                return new Client(made);
            }
            finally
            {
                fsc_params_free(room);
                fsc_config_free(config);
            }
        }

        private delegate Status Copier(byte* buffer, UIntPtr room, UIntPtr* length);

        private static byte[]? CopyOut(Copier copy)
        {
            UIntPtr length = UIntPtr.Zero;
            while (true)
            {
                var bytes = new byte[(ulong)length];
                fixed (byte* buffer = bytes)
                {
                    Status status = copy(buffer, length, &length);
                    if (status != Status.ShortBuffer) return Check(status) ? bytes : null;
                }
            }
        }
    }
}
