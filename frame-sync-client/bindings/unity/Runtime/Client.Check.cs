#nullable enable

using System;
using static FrameSync.Native;

namespace FrameSync
{
    public sealed unsafe partial class Client
    {
        /// <summary>
        /// Plays a replay on several instances of a game, which needs <see cref="IChecksum"/>, and compares
        /// them after every step. It waits for a second in between, so that a game that reads a clock is found.
        /// </summary>
        /// <returns>The first fault, or null if there is none.</returns>
        public static Finding? CheckDeterminism(Replay replay, Func<IGame> newGame)
        {
            IGame sample = (newGame ?? throw new ArgumentNullException(nameof(newGame)))();
            using Client client = OpenOn(replay, null, (read, _, made) =>
                fsc_client_check_determinism(read, Flag(sample is ISnapshots), Flag(sample is IRollback), made));
            return client.RunCheck(sample, newGame);
        }

        /// <summary>
        /// Runs a whole recorded match through a game, which is left in the final state, and compares the
        /// recorded checksums. Then compare the game's result with <see cref="Replay.Result"/>.
        /// </summary>
        /// <returns>The first fault, or null if there is none.</returns>
        public static Finding? Verify(Replay replay, IGame game)
        {
            if (game == null) throw new ArgumentNullException(nameof(game));
            using Client client = OpenOn(replay, null, (read, _, made) =>
                fsc_client_verify(read, Flag(game is IRollback), made));
            return client.RunCheck(game, () => game);
        }

        private Finding? RunCheck(IGame first, Func<IGame> newGame)
        {
            var games = new IGame[FSC_CHECK_GAMES];
            games[0] = first;
            FscTask task = default;
            while (Check(fsc_client_next_task(Handle, &task, SizeOf<FscTask>())))
            {
                if (task.new_game != 0) games[task.game] = newGame();
                Run(Handle, task, games[task.game]);
            }
            FscFinding raw;
            Check(fsc_client_finding(Handle, &raw, SizeOf<FscFinding>()));
            return raw.kind == FindingKind.Passed ? null : new Finding(raw);
        }
    }
}
