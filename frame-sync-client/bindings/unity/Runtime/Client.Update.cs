#nullable enable

using System;
using System.IO;
using static FrameSync.Native;

namespace FrameSync
{
    public sealed unsafe partial class Client
    {
        private MemoryStream saved = new MemoryStream();
        private bool updating;

        /// <summary>
        /// Runs the steps that are due: none, one, or more to catch up. Call it once for each frame of
        /// the display. The game may also implement <see cref="IChecksum"/>, <see cref="ISnapshots"/> and
        /// <see cref="IRollback"/>.
        /// </summary>
        /// <remarks>
        /// An exception from the game comes out of this call. What threw is not run again, and the next
        /// call goes on after it.
        /// </remarks>
        public Progress Update(IGame game)
        {
            if (game == null) throw new ArgumentNullException(nameof(game));
            if (updating) throw new InvalidOperationException("Update was called from inside Update.");
            FscClient* client = Handle;
            updating = true;
            try
            {
                Check(fsc_client_set_rollback(client, Flag(game is IRollback)));
                Check(fsc_client_begin_update(client, Flag(game is ISnapshots)));
                FscTask task = default;
                while (!IsDisposed && Check(fsc_client_next_task(client, &task, SizeOf<FscTask>())))
                {
                    Run(client, task, game);
                }
                FscProgress progress;
                Check(fsc_client_progress(client, &progress, SizeOf<FscProgress>()));
                return new Progress(progress);
            }
            finally
            {
                updating = false;
                if (IsDisposed) fsc_client_free(client);
            }
        }

        /// <summary>
        /// Turns prediction on or off, for a player whose game has snapshots or rollback. With it, an update
        /// leaves the game ahead by the link's delay, with the player's unconfirmed commands applied.
        /// </summary>
        public void SetPrediction(bool on) => Check(fsc_client_set_prediction(Handle, Flag(on)));

        /// <summary>
        /// Has a predicted player's input count this many frames after the one that is shown, which makes
        /// rollbacks that much shorter.
        /// </summary>
        public void SetInputDelay(byte frames) => Check(fsc_client_set_input_delay(Handle, frames));

        /// <summary>The next thing to do about an effect. Call it after each update, until there is none.</summary>
        public bool TryPollEffect(out Effect effect)
        {
            FscEffect raw = default;
            bool found = Check(fsc_client_poll_effect(Handle, &raw, SizeOf<FscEffect>()));
            effect = new Effect(raw);
            return found;
        }

        private protected override void Free(void* freed)
        {
            // A game that disposes its client in a step still holds that step's spans; Update frees it.
            if (!updating) fsc_client_free((FscClient*)freed);
        }

        private void Run(FscClient* client, in FscTask task, IGame game)
        {
            switch (task.kind)
            {
                case TaskKind.Start:
                    game.Initialize(new MatchStart(client, task));
                    break;
                case TaskKind.Step:
                    game.Execute(new Step(client, task));
                    break;
                case TaskKind.Checksum when game is IChecksum hashed:
                    Check(fsc_task_set_checksum(client, hashed.Checksum()));
                    break;
                case TaskKind.Describe when game is IDescription described:
                    byte[] json = System.Text.Encoding.UTF8.GetBytes(described.Describe());
                    fixed (byte* bytes = json) Check(fsc_task_set_description(client, bytes, (UIntPtr)json.Length));
                    break;
                case TaskKind.Save when game is ISnapshots snapshots:
                    Save(client, snapshots);
                    break;
                case TaskKind.Load when game is ISnapshots snapshots:
                    Check(fsc_task_set_loaded(client, Flag(snapshots.Load(Span(task.state)))));
                    break;
                case TaskKind.Input when game is IRollback rollback:
                    rollback.Input(task.frame, new Inputs(client));
                    break;
                case TaskKind.Keep when game is IRollback rollback:
                    rollback.Keep((int)task.slot);
                    break;
                case TaskKind.Restore when game is IRollback rollback:
                    rollback.Restore((int)task.slot);
                    break;
                case TaskKind.Undo when game is IConfirmations told:
                    told.Undo((long)task.step);
                    break;
                case TaskKind.Confirm when game is IConfirmations told:
                    told.Confirm((long)task.step);
                    break;
            }
        }

        private void Save(FscClient* client, ISnapshots game)
        {
            // A writer that the game wraps around the stream may close it. The bytes stay readable.
            if (!saved.CanWrite) saved = new MemoryStream();
            saved.SetLength(0);
            game.Save(saved);
            saved.TryGetBuffer(out ArraySegment<byte> state);
            fixed (byte* bytes = state.Array) Check(fsc_task_save(client, bytes, (UIntPtr)state.Count));
        }
    }
}
