// Generated from the library's source by bindings/generate; do not edit.

namespace FrameSync
{
    /// <summary>What a call came to. Errors are negative.</summary>
    public enum Status
    {
        /// <summary>It was done.</summary>
        Ok = 0,
        /// <summary>There is nothing to give: no more tasks or events, or no item at that index.</summary>
        Empty = 1,
        /// <summary>An error that has no code of its own.</summary>
        Other = -1,
        /// <summary>A required pointer is null.</summary>
        NullPointer = -2,
        /// <summary>An argument or a setting is out of range, or text is not UTF-8.</summary>
        InvalidArgument = -3,
        /// <summary>A buffer or a struct is too small.</summary>
        ShortBuffer = -4,
        /// <summary>The call does not fit this client or its current task.</summary>
        WrongState = -5,
        /// <summary>The ticket cannot be used.</summary>
        BadTicket = -6,
        /// <summary>The bytes are not a replay that this version can read.</summary>
        BadReplay = -7,
        /// <summary>Too much is waiting to be sent. Nothing was sent; try again later.</summary>
        Full = -8,
        /// <summary>The command or message is larger than the limit.</summary>
        TooLarge = -9,
        /// <summary>Only a player may send this.</summary>
        NotAPlayer = -10,
        /// <summary>The client is no longer in the match, or the room.</summary>
        Closed = -11,
        /// <summary>The relay turned the client away.</summary>
        Refused = -12,
        /// <summary>No relay would carry the match in time.</summary>
        Unreachable = -13,
        /// <summary>The start of the match is no longer kept, and the game has no snapshots.</summary>
        HistoryLost = -14,
        /// <summary>The operating system refused a socket, a thread or a file.</summary>
        System = -15,
        /// <summary>The library was built without the feature that this needs.</summary>
        Unsupported = -16,
        /// <summary>A bug in the library. A client that returned this can only be freed.</summary>
        Panic = -17,
        /// <summary>The command aims at a frame further ahead than the relay allows.</summary>
        TooFar = -18,
        /// <summary>The saved game is damaged, or is not for this match or this build of the game.</summary>
        BadSave = -19,
        /// <summary>The text cannot be a room's code.</summary>
        BadCode = -20,
        /// <summary>The room's relay has gone, and no other could bring the room back.</summary>
        RoomLost = -21,
    }

    /// <summary>Where a client stands with its match.</summary>
    public enum State
    {
        /// <summary>None, or one that has no value of its own.</summary>
        Other = 0,
        /// <summary>Looking for the match.</summary>
        Connecting = 1,
        /// <summary>Waiting for the start.</summary>
        Lobby = 2,
        /// <summary>In the match.</summary>
        Playing = 3,
        /// <summary>Out of touch with the relay, and trying again by itself.</summary>
        Reconnecting = 4,
        /// <summary>Waiting for the history or a snapshot to build its state from.</summary>
        Restoring = 5,
        /// <summary>The match is over, and all of its steps have run.</summary>
        Ended = 6,
        /// <summary>It has given up its seat.</summary>
        Left = 7,
        /// <summary>It has given up; an event says why.</summary>
        Failed = 8,
    }

    /// <summary>What a client may do.</summary>
    public enum Role
    {
        /// <summary>Not known until an open relay has let the client in.</summary>
        Other = 0,
        /// <summary>It plays in a seat.</summary>
        Player = 1,
        /// <summary>It watches a match or a replay.</summary>
        Spectator = 2,
        /// <summary>It runs the game without playing, and is believed over the players.</summary>
        Referee = 3,
    }

    /// <summary>Who may set a match's speed.</summary>
    public enum SpeedBy
    {
        /// <summary>No player.</summary>
        Nobody = 0,
        /// <summary>The lowest seat that has joined and not gone for good.</summary>
        Host = 1,
        /// <summary>Every player.</summary>
        Anyone = 2,
    }

    /// <summary>What an event is about. Skip one whose kind you do not know.</summary>
    public enum EventKind
    {
        /// <summary>Nothing.</summary>
        Other = 0,
        /// <summary>A relay has let the client in, for the first time.</summary>
        Connected = 1,
        /// <summary>The connection has been silent for about a second.</summary>
        Interrupted = 2,
        /// <summary>The interruption is over.</summary>
        Restored = 3,
        /// <summary>The match goes on with another relay, or with the same one restarted.</summary>
        Moved = 4,
        /// <summary>The match went on without some frames that this client had, so its state is built anew.</summary>
        Rewound = 5,
        /// <summary>A command's outcome. Each command gets one, in the order of sending.</summary>
        Command = 6,
        /// <summary>The players' checksums differ. A client that is named as diverged repairs itself.</summary>
        Verdict = 7,
        /// <summary>This client's diverged state has been replaced.</summary>
        Repaired = 8,
        /// <summary>A snapshot failed the agreed checksum, and another donor is asked.</summary>
        SnapshotRejected = 9,
        /// <summary>A message outside the frames.</summary>
        Side = 10,
        /// <summary>The match allows no pause, or this seat has used up its own.</summary>
        PauseDenied = 11,
        /// <summary>A file about a desync has been written: a `.state` as the game saved it, or a `.desync`.</summary>
        Dumped = 12,
        /// <summary>The recording has stopped, or a dump was not written. The match goes on.</summary>
        WriteFailed = 13,
        /// <summary>The state differs from the one that the replay recorded. Playback goes on.</summary>
        ReplayDiverged = 14,
        /// <summary>The match is over, and all of its steps have run.</summary>
        Ended = 15,
        /// <summary>The client has given up.</summary>
        Failed = 16,
        /// <summary>The game has executed every command that its seat gave before this client took it.</summary>
        HistoryKnown = 17,
        /// <summary>This seat may not set the match's speed.</summary>
        SpeedDenied = 18,
        /// <summary>The game has been saved, as was asked.</summary>
        Saved = 19,
        /// <summary>It could not be saved, because its state is too large.</summary>
        SaveFailed = 20,
    }

    /// <summary>What became of a command.</summary>
    public enum CommandOutcome
    {
        /// <summary>None, or one that has no value of its own.</summary>
        Other = 0,
        /// <summary>Every client executes it.</summary>
        Executed = 1,
        /// <summary>It missed the frame that it aimed at, or the end of the match. Nobody executes it.</summary>
        Discarded = 2,
        /// <summary>The client lost the match before it could find out.</summary>
        Unknown = 3,
    }

    /// <summary>What the relay made of checksums that differ.</summary>
    public enum VerdictKind
    {
        /// <summary>None, or one that has no value of its own.</summary>
        Other = 0,
        /// <summary>The seats named are wrong, and repair themselves.</summary>
        Diverged = 1,
        /// <summary>No checksum has a majority. The match plays on.</summary>
        Disputed = 2,
        /// <summary>Too few checksums came in time to tell who is right.</summary>
        Inconclusive = 3,
    }

    /// <summary>Why a match ended.</summary>
    public enum EndReason
    {
        /// <summary>None, or one that has no value of its own.</summary>
        Other = 0,
        /// <summary>The players reported their results.</summary>
        Finished = 1,
        /// <summary>No player was left.</summary>
        Abandoned = 2,
        /// <summary>Too few seats were ready in time.</summary>
        LoadTimeout = 3,
        /// <summary>It reached the relay's longest duration.</summary>
        TooLong = 4,
        /// <summary>An operator ended it, or the relay shut down.</summary>
        Stopped = 5,
    }

    /// <summary>How far the players agree about the result.</summary>
    public enum OutcomeKind
    {
        /// <summary>None, as when the relay was lost before it said.</summary>
        Other = 0,
        /// <summary>The referee, or a majority, reported one result.</summary>
        Agreed = 1,
        /// <summary>No result has a majority.</summary>
        Disputed = 2,
        /// <summary>Too few players reported one.</summary>
        Abandoned = 3,
        /// <summary>The match may have gone on at another relay; this says nothing of how it came out.</summary>
        Unknown = 4,
        /// <summary>Those who stayed reported one result, and the others were gone.</summary>
        Forfeit = 5,
    }

    /// <summary>Why a relay turned a client away.</summary>
    public enum RefusalKind
    {
        /// <summary>None, or one that has no value of its own.</summary>
        Other = 0,
        /// <summary>The ticket's claims are missing or out of range.</summary>
        BadTicket = 1,
        /// <summary>The ticket was signed with another secret.</summary>
        WrongKey = 2,
        /// <summary>The ticket has expired.</summary>
        Expired = 3,
        /// <summary>The ticket is not valid yet.</summary>
        NotYetValid = 4,
        /// <summary>The ticket disagrees with the others of its match.</summary>
        Mismatch = 5,
        /// <summary>Client and relay share no protocol version.</summary>
        Version = 6,
        /// <summary>The relay or the match has no room.</summary>
        Full = 7,
        /// <summary>The relay is shutting down.</summary>
        Draining = 8,
        /// <summary>The match has ended.</summary>
        Ended = 9,
        /// <summary>Another client took the seat with the same ticket.</summary>
        Replaced = 10,
        /// <summary>The seat was removed.</summary>
        Removed = 11,
        /// <summary>The seat has left.</summary>
        Left = 12,
        /// <summary>A limit of the relay was passed.</summary>
        Limit = 13,
        /// <summary>The client broke the protocol.</summary>
        Protocol = 14,
        /// <summary>The client's log does not carry this relay's seal.</summary>
        Forged = 15,
        /// <summary>No room has that code, or the room has closed.</summary>
        NoRoom = 16,
        /// <summary>The room's match has started, so a newcomer can only watch.</summary>
        Started = 17,
        /// <summary>The room does not allow it: it is locked, or only its host may, or not everybody is ready.</summary>
        Denied = 18,
    }

    /// <summary>How much is logged. Each level includes those before it.</summary>
    public enum LogLevel
    {
        /// <summary>Nothing.</summary>
        Off = 0,
        /// <summary>Faults.</summary>
        Error = 1,
        /// <summary>What may need attention.</summary>
        Warn = 2,
        /// <summary>Milestones, such as a connection.</summary>
        Info = 3,
        /// <summary>Details.</summary>
        Debug = 4,
        /// <summary>Every packet.</summary>
        Trace = 5,
    }

    /// <summary>What a path is doing.</summary>
    public enum PathState
    {
        /// <summary>It has not answered yet, or has stopped.</summary>
        Down = 0,
        /// <summary>It works, and carries only what shows that.</summary>
        Standby = 1,
        /// <summary>It carries the match.</summary>
        Active = 2,
    }

    /// <summary>What takes a path's datagrams across the network.</summary>
    public enum Carrier
    {
        /// <summary>There is no link.</summary>
        None = 0,
        /// <summary>UDP itself.</summary>
        Udp = 1,
        /// <summary>A WebSocket, since UDP gets no answer. Each lost packet holds up the frames behind it.</summary>
        WebSocket = 2,
    }

    /// <summary>What a check of a replay has found.</summary>
    public enum FindingKind
    {
        /// <summary>A fault that has no kind of its own.</summary>
        Other = 0,
        /// <summary>No fault.</summary>
        Passed = 1,
        /// <summary>Two instances that ran the same steps differ.</summary>
        Runs = 2,
        /// <summary>A state that was saved and loaded differs from the original.</summary>
        Restore = 3,
        /// <summary>A predicted step changed the state in another way than the confirmed one.</summary>
        Predicted = 4,
        /// <summary>The game could not load what it had saved, or the saved game that the match starts from.</summary>
        Load = 5,
        /// <summary>An instance that was started again differs from a new one.</summary>
        Restart = 6,
        /// <summary>Nothing could be compared: the game has no checksum, or the replay no frames.</summary>
        Unchecked = 7,
        /// <summary>Steps that were run again after a rollback gave another state.</summary>
        Rollback = 8,
        /// <summary>Verifying: the file is cut or damaged.</summary>
        Flawed = 9,
        /// <summary>Verifying: the recording stops before the end of the match.</summary>
        Unfinished = 10,
        /// <summary>Verifying: the recording has what no match can.</summary>
        Forged = 11,
        /// <summary>Verifying: the state differs from the recorded one.</summary>
        Checksum = 12,
    }

    /// <summary>What to do about an effect. Each Play is followed by one Confirm or one Cancel.</summary>
    public enum EffectKind
    {
        /// <summary>Nothing.</summary>
        Other = 0,
        /// <summary>It has happened, as far as is known: play it now.</summary>
        Play = 1,
        /// <summary>It did not happen after all: stop it, if it is still playing.</summary>
        Cancel = 2,
        /// <summary>It has happened for every player.</summary>
        Confirm = 3,
    }

    /// <summary>What a room's event is about. Skip one whose kind you do not know.</summary>
    public enum RoomEventKind
    {
        /// <summary>Nothing.</summary>
        Other = 0,
        /// <summary>The player is in the room, whose code and members can now be read.</summary>
        Entered = 1,
        /// <summary>Someone else has come.</summary>
        Joined = 2,
        /// <summary>Someone has left, was removed, or was away for too long.</summary>
        Left = 3,
        /// <summary>The state, a member, the host or the parameters have changed.</summary>
        Changed = 4,
        /// <summary>A line of chat, the player's own included.</summary>
        Chat = 5,
        /// <summary>A match has started, and the text is the ticket to join it with.</summary>
        Started = 6,
        /// <summary>Something that the player asked for was not done.</summary>
        Denied = 7,
        /// <summary>The player was not let in, or is out of the room. A match that is running goes on.</summary>
        Failed = 8,
    }

    /// <summary>How a room stands.</summary>
    public enum RoomState
    {
        /// <summary>None, or one that has no value of its own.</summary>
        Other = 0,
        /// <summary>No relay has let the player in yet.</summary>
        Connecting = 1,
        /// <summary>No match is running.</summary>
        Waiting = 2,
        /// <summary>Its match is running.</summary>
        Playing = 3,
        /// <summary>The relay is out of reach. What is asked for meanwhile is done afterwards.</summary>
        Reconnecting = 4,
        /// <summary>The player is out of it for good; an event says why.</summary>
        Closed = 5,
    }

    /// <summary>What a seat is doing, as the relay sees it.</summary>
    public enum SeatState
    {
        /// <summary>None, or one that has no value of its own.</summary>
        Other = 0,
        /// <summary>Nobody has taken it.</summary>
        Free = 1,
        /// <summary>Connected, and not ready.</summary>
        Loading = 2,
        /// <summary>Waiting for the start.</summary>
        Ready = 3,
        /// <summary>In the match.</summary>
        Playing = 4,
        /// <summary>In the match, but unheard for over two seconds.</summary>
        Silent = 5,
        /// <summary>Being repaired after a desync.</summary>
        Repairing = 6,
        /// <summary>Without a connection, and free to return.</summary>
        Dropped = 7,
        /// <summary>It left, or was removed.</summary>
        Gone = 8,
    }

    /// <summary>What a task asks of the game. Skip one whose kind you do not know.</summary>
    internal enum TaskKind
    {
        /// <summary>Nothing.</summary>
        Other = 0,
        /// <summary>Build the initial state, leaving nothing of an earlier one.</summary>
        Start = 1,
        /// <summary>Run one step.</summary>
        Step = 2,
        /// <summary>Hash the state, if the game can.</summary>
        Checksum = 3,
        /// <summary>Write out the state.</summary>
        Save = 4,
        /// <summary>Replace the state.</summary>
        Load = 5,
        /// <summary></summary>
        Input = 6,
        /// <summary>Copy the state into `slot`.</summary>
        Keep = 7,
        /// <summary>Replace the state with the copy in `slot`.</summary>
        Restore = 8,
        /// <summary>The predicted steps from `step` on are void. A game may ignore this.</summary>
        Undo = 9,
        /// <summary>`step` is final, as it was last run. A game may ignore this.</summary>
        Confirm = 10,
        /// <summary>Give the state as JSON, if the game can.</summary>
        Describe = 11,
    }

    /// <summary>What happens in a step besides commands. Skip a kind that you do not know.</summary>
    public enum StepEventKind
    {
        /// <summary>Nothing.</summary>
        Other = 0,
        /// <summary>A player took a free seat after the start.</summary>
        Joined = 1,
        /// <summary>A player lost its connection, and may return.</summary>
        Dropped = 2,
        /// <summary>A dropped player is back.</summary>
        Returned = 3,
        /// <summary>A player left for good.</summary>
        Left = 4,
        /// <summary>The relay took a player out for good.</summary>
        Removed = 5,
        /// <summary>This is the last step before a pause, which the seat asked for.</summary>
        Paused = 6,
        /// <summary>This is the first step after a pause.</summary>
        Resumed = 7,
        /// <summary>This is the last step of the match.</summary>
        Ended = 8,
        /// <summary>Comes just before Resumed if the pause had its longest time, and no player ended it.</summary>
        PauseExpired = 9,
    }

    /// <summary>Why the relay took a player out.</summary>
    public enum RemovalReason
    {
        /// <summary>None, or one that has no value of its own.</summary>
        Other = 0,
        /// <summary>Its state diverged again after every repair.</summary>
        KeptDiverging = 1,
        /// <summary>An operator kicked it.</summary>
        Kicked = 2,
    }
}
