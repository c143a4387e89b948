// Generated from the library's source by bindings/generate; do not edit.

#pragma warning disable 649 // The library assigns the fields.

using System;
using System.Runtime.InteropServices;

namespace FrameSync
{
    internal struct FscBrowser { }

    internal struct FscClient { }

    internal struct FscConfig { }

    internal struct FscHost { }

    internal struct FscParams { }

    internal struct FscReplay { }

    internal struct FscRoom { }

    internal struct FscRoomConfig { }

    internal struct FscSavedGame { }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscStanding
    {
        internal State @state;
        internal Role @role;
        internal uint @seat;
        internal uint @relay_frame;
        internal uint @landing_frame;
        internal byte @has_frames;
        internal byte @over;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscText
    {
        internal byte* @data;
        internal UIntPtr @len;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscMatch
    {
        internal FscText @id;
        internal FscText @build;
        internal FscText @data;
        internal uint @seats;
        internal uint @tick_ms;
        internal uint @multiple;
        internal uint @checksum_frames;
        internal uint @spectator_delay_ms;
        internal uint @max_pause_ms;
        internal uint @pauses;
        internal uint @load_timeout_ms;
        internal uint @min_seats;
        internal byte @host_starts;
        internal uint @tick_hz;
        internal SpeedBy @speed_by;
        internal uint @slow_down_to;
        internal FscText @save;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscSeats
    {
        internal ulong @low;
        internal ulong @high;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscBytes
    {
        internal byte* @data;
        internal UIntPtr @len;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscEvent
    {
        internal ulong @command;
        internal FscSeats @seats;
        internal FscBytes @data;
        internal FscText @text;
        internal FscText @path;
        internal EventKind @kind;
        internal uint @frame;
        internal uint @seat;
        internal CommandOutcome @command_outcome;
        internal VerdictKind @verdict;
        internal EndReason @end_reason;
        internal OutcomeKind @outcome;
        internal Status @error;
        internal RefusalKind @refusal;
        internal byte @has_frame;
        internal byte @has_seat;
        internal byte @flagged;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscLanGame
    {
        internal FscText @id;
        internal FscText @name;
        internal FscText @info;
        internal FscText @address;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscLogLine
    {
        internal ulong @unix_ms;
        internal FscText @text;
        internal LogLevel @level;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscPathStats
    {
        internal ulong @bytes_sent;
        internal ulong @bytes_received;
        internal ulong @packets_sent;
        internal ulong @packets_received;
        internal PathState @state;
        internal float @rtt_ms;
        internal float @loss_in;
        internal float @loss_out;
        internal Carrier @carrier;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscReplayInfo
    {
        internal FscBytes @result;
        internal FscText @flaw;
        internal uint @frame_count;
        internal EndReason @end_reason;
        internal byte @ended;
        internal byte @has_result;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscFinding
    {
        internal ulong @step;
        internal FscText @text;
        internal FindingKind @kind;
        internal uint @frame;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscEffect
    {
        internal ulong @id;
        internal EffectKind @kind;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscRoomEvent
    {
        internal FscText @text;
        internal FscText @label;
        internal RoomEventKind @kind;
        internal uint @member;
        internal Status @error;
        internal RefusalKind @refusal;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscRoomStanding
    {
        internal FscText @code;
        internal RoomState @state;
        internal uint @me;
        internal byte @is_host;
        internal byte @can_start;
        internal byte @is_locked;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscMember
    {
        internal FscText @label;
        internal FscBytes @data;
        internal uint @id;
        internal int @seat;
        internal byte @is_host;
        internal byte @is_ready;
        internal byte @is_away;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscSavedGameInfo
    {
        internal ulong @steps;
        internal FscSeats @seats;
        internal FscText @id;
        internal FscMatch @saved_match;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscUnconfirmed
    {
        internal ulong @id;
        internal FscBytes @payload;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscProgress
    {
        internal uint @steps;
        internal uint @predicted_steps;
        internal uint @frame;
        internal float @alpha;
        internal float @catch_up;
        internal byte @has_frame;
        internal byte @catching_up;
        internal byte @stalled;
        internal uint @undone_steps;
        internal byte @too_slow;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscStats
    {
        internal ulong @steps;
        internal ulong @updates;
        internal ulong @stalled_updates;
        internal ulong @stalls;
        internal ulong @bytes_sent;
        internal ulong @bytes_received;
        internal ulong @packets_sent;
        internal ulong @packets_received;
        internal float @rtt_ms;
        internal float @jitter_ms;
        internal float @loss_in;
        internal float @loss_out;
        internal float @silence_ms;
        internal float @wait_ms;
        internal float @mean_wait_ms;
        internal float @depth_ms;
        internal float @lead_ms;
        internal float @speed_up;
        internal uint @queued_frames;
        internal byte @has_link;
        internal float @input_margin_ms;
        internal ulong @late_inputs;
        internal ulong @rollbacks;
        internal ulong @undone_steps;
        internal Carrier @carrier;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscSeatLink
    {
        internal uint @seat;
        internal SeatState @state;
        internal uint @ping_ms;
        internal uint @loss_percent;
        internal uint @lag_frames;
        internal byte @slow;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscTempo
    {
        internal uint @speed;
        internal uint @chosen_speed;
        internal uint @paused_by;
        internal uint @pause_left_ms;
        internal uint @pauses_left;
        internal byte @paused;
        internal byte @has_paused_by;
        internal byte @has_pause_left;
        internal byte @has_pauses_left;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscTask
    {
        internal ulong @seed;
        internal ulong @step;
        internal FscSeats @present;
        internal FscBytes @state;
        internal UIntPtr @player_count;
        internal UIntPtr @event_count;
        internal UIntPtr @command_count;
        internal TaskKind @kind;
        internal uint @frame;
        internal byte @predicted;
        internal byte @repeated;
        internal uint @slot;
        internal UIntPtr @input_count;
        internal uint @game;
        internal byte @new_game;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscPlayer
    {
        internal FscBytes @data;
        internal uint @seat;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscStepEvent
    {
        internal FscBytes @data;
        internal StepEventKind @kind;
        internal uint @seat;
        internal RemovalReason @removal_reason;
        internal EndReason @end_reason;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscCommand
    {
        internal FscBytes @payload;
        internal uint @seat;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct FscInput
    {
        internal FscBytes @bytes;
        internal uint @seat;
        internal uint @player;
        internal byte @predicted;
    }

    internal static unsafe partial class Native
    {
#if (UNITY_IOS || UNITY_TVOS || UNITY_VISIONOS) && !UNITY_EDITOR
        private const string Library = "__Internal";
#else
        private const string Library = "frame_sync";
#endif

        internal const uint FSC_ABI_VERSION = 2;
        internal const uint FSC_CHECK_GAMES = 3;
        internal const uint FSC_SLOT_LIMIT = 128;

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern uint fsc_abi_version();

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_join(byte* @ticket, FscConfig* @config, FscClient** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_join_open(byte* @relay, FscParams* @params, byte* @player, FscConfig* @config, FscClient** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_offline(FscParams* @params, FscConfig* @config, FscClient** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern void fsc_client_free(FscClient* @client);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_standing(FscClient* @client, FscStanding* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_match(FscClient* @client, FscMatch* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_ticket(FscClient* @client, byte* @buffer, UIntPtr @capacity, UIntPtr* @len);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_switch_seat(FscClient* @client, uint @seat);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_new(FscConfig** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern void fsc_config_free(FscConfig* @config);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_start_data(FscConfig* @config, byte* @data, UIntPtr @len);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_build(FscConfig* @config, byte* @build);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_manual_ready(FscConfig* @config);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_input_delay(FscConfig* @config, byte @frames);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_max_rollback(FscConfig* @config, byte @steps);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_prediction(FscConfig* @config, byte @on);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_fixed_buffer(FscConfig* @config, byte @frames);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_time_budget(FscConfig* @config, uint @us);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_wifi_acks(FscConfig* @config, byte @on);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_connect_timeout(FscConfig* @config, uint @ms);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_rejoin_timeout(FscConfig* @config, uint @ms);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_max_history(FscConfig* @config, UIntPtr @len);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_max_state(FscConfig* @config, UIntPtr @len);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_record(FscConfig* @config, byte* @path);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_record_snapshots(FscConfig* @config, uint @ms);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_dump_dir(FscConfig* @config, byte* @path);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_offline_seed(FscConfig* @config, ulong @seed);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_link(FscConfig* @config, byte* @link, ulong @seed);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_poll_event(FscClient* @client, FscEvent* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_browser_new(byte* @game, FscBrowser** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern void fsc_browser_free(FscBrowser* @browser);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_browser_game(FscBrowser* @browser, UIntPtr @index, FscLanGame* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_host_start(byte* @game, byte* @name, byte* @info, ushort @port, FscHost** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern void fsc_host_free(FscHost* @host);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_host_address(FscHost* @host, FscText* @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_host_set_info(FscHost* @host, byte* @info);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_log_set_level(int @level);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_log_poll(FscLogLine* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_params_new(byte* @id, uint @seats, FscParams** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern void fsc_params_free(FscParams* @params);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_params_set_tick(FscParams* @params, uint @ms);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_params_set_tick_hz(FscParams* @params, uint @hertz);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_params_set_multiple(FscParams* @params, uint @multiple);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_params_set_build(FscParams* @params, byte* @build);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_params_set_data(FscParams* @params, byte* @data);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_params_set_checksum_interval(FscParams* @params, uint @ms);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_params_set_spectator_delay(FscParams* @params, uint @ms);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_params_set_max_pause(FscParams* @params, uint @ms);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_params_set_pauses(FscParams* @params, uint @pauses);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_params_set_load_timeout(FscParams* @params, uint @ms);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_params_set_min_seats(FscParams* @params, uint @seats);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_params_set_host_starts(FscParams* @params, byte @on);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_params_set_speed_by(FscParams* @params, int @who);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_params_set_slow_down_to(FscParams* @params, uint @percent);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_add_path(FscConfig* @config, byte* @via);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_always_both_paths(FscConfig* @config, byte @on);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_set_path(FscClient* @client, uint @index, byte* @via);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_set_path_socket(FscClient* @client, uint @index, UIntPtr @socket);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_path_stats(FscClient* @client, uint @index, FscPathStats* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_replay_read(byte* @data, UIntPtr @len, FscReplay** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern void fsc_replay_free(FscReplay* @replay);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_replay_info(FscReplay* @replay, FscReplayInfo* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_replay_match(FscReplay* @replay, FscMatch* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_replay(FscReplay* @replay, FscConfig* @config, FscClient** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_set_speed(FscClient* @client, double @speed);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_seek(FscClient* @client, uint @frame);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_replay_bytes(FscClient* @client, byte* @buffer, UIntPtr @capacity, UIntPtr* @len);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_check_determinism(FscReplay* @replay, byte @snapshots, byte @rollback, FscClient** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_verify(FscReplay* @replay, byte @rollback, FscClient** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_finding(FscClient* @client, FscFinding* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_set_rollback(FscClient* @client, byte @on);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_set_input_delay(FscClient* @client, byte @frames);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_task_push_input(FscClient* @client, byte* @data, UIntPtr @len);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_task_emit(FscClient* @client, ulong @id);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_poll_effect(FscClient* @client, FscEffect* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_create(FscParams* @params, FscRoomConfig* @config, FscRoom** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_join(byte* @code, FscRoomConfig* @config, FscRoom** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_open(FscParams* @params, FscRoomConfig* @config, FscRoom** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_rejoin(byte* @ticket, FscRoomConfig* @config, FscRoom** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern void fsc_room_free(FscRoom* @room);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_set_label(FscRoom* @room, byte* @label);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_set_data(FscRoom* @room, byte* @data, UIntPtr @len);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_set_ready(FscRoom* @room, byte @ready);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_take_seat(FscRoom* @room, int @seat);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_chat(FscRoom* @room, byte* @line);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_set_params(FscRoom* @room, FscParams* @params);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_set_saved_game(FscRoom* @room, FscSavedGame* @save);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_set_locked(FscRoom* @room, byte @locked);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_remove(FscRoom* @room, uint @member);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_start(FscRoom* @room);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_config_new(byte* @game, byte* @build, FscRoomConfig** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern void fsc_room_config_free(FscRoomConfig* @config);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_config_add_relay(FscRoomConfig* @config, byte* @relay);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_config_set_label(FscRoomConfig* @config, byte* @label);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_config_set_data(FscRoomConfig* @config, byte* @data, UIntPtr @len);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_config_set_watch(FscRoomConfig* @config, byte @on);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_config_set_drop_in(FscRoomConfig* @config, byte @on);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_config_set_network(FscRoomConfig* @config, FscConfig* @network);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_poll_event(FscRoom* @room, FscRoomEvent* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_standing(FscRoom* @room, FscRoomStanding* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_member(FscRoom* @room, UIntPtr @index, FscMember* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_room_match(FscRoom* @room, FscMatch* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_saved_game_read(byte* @data, UIntPtr @len, FscSavedGame** @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern void fsc_saved_game_free(FscSavedGame* @save);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_saved_game_info(FscSavedGame* @save, FscSavedGameInfo* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_config_set_saved_game(FscConfig* @config, FscSavedGame* @save);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_send(FscClient* @client, byte* @data, UIntPtr @len, ulong* @id);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_send_at(FscClient* @client, uint @frame, byte @discard_late, byte* @data, UIntPtr @len, ulong* @id);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_hold(FscClient* @client, byte* @data, UIntPtr @len);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_ready(FscClient* @client, byte* @data, UIntPtr @len);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_send_side(FscClient* @client, FscSeats* @to, byte* @data, UIntPtr @len);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_finish(FscClient* @client, byte* @data, UIntPtr @len);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_begin(FscClient* @client);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_pause(FscClient* @client);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_resume(FscClient* @client);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_leave(FscClient* @client);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_unconfirmed(FscClient* @client, UIntPtr @index, FscUnconfirmed* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_save(FscClient* @client);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_progress(FscClient* @client, FscProgress* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_stats(FscClient* @client, FscStats* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_roster(FscClient* @client, UIntPtr @index, FscSeatLink* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern byte* fsc_last_error();

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_request_speed(FscClient* @client, uint @percent);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_tempo(FscClient* @client, FscTempo* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_begin_update(FscClient* @client, byte @snapshots);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_next_task(FscClient* @client, FscTask* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_task_match(FscClient* @client, FscMatch* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_task_player(FscClient* @client, UIntPtr @index, FscPlayer* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_task_event(FscClient* @client, UIntPtr @index, FscStepEvent* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_task_command(FscClient* @client, UIntPtr @index, FscCommand* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_task_input(FscClient* @client, UIntPtr @index, FscInput* @out, UIntPtr @size);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_task_held(FscClient* @client, uint @seat, FscBytes* @out);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_task_set_checksum(FscClient* @client, ulong @checksum);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_task_set_description(FscClient* @client, byte* @json, UIntPtr @len);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_task_save(FscClient* @client, byte* @data, UIntPtr @len);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_task_set_loaded(FscClient* @client, byte @loaded);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, ExactSpelling = true)]
        internal static extern Status fsc_client_set_prediction(FscClient* @client, byte @on);
    }
}
