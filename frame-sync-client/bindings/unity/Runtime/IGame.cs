#nullable enable

using System;
using System.IO;

namespace FrameSync
{
    /// <summary>
    /// A game's logic. Given the same start and steps, it must reach the same state on every machine.
    /// </summary>
    public interface IGame
    {
        /// <summary>
        /// Builds the initial state. It is called again whenever the match must be run from its
        /// beginning, so it must leave nothing of an earlier state behind.
        /// </summary>
        void Initialize(in MatchStart start);

        /// <summary>Advances the state by one step.</summary>
        void Execute(in Step step);
    }

    /// <summary>A game whose desyncs can be found.</summary>
    public interface IChecksum
    {
        /// <summary>A hash of the state. Only what it covers is protected.</summary>
        ulong Checksum();
    }

    /// <summary>A game whose desyncs can be shown as the fields that differ.</summary>
    public interface IDescription
    {
        /// <summary>
        /// The state as JSON of up to 8 MiB. It is asked for only after a desync, with a dump directory, and
        /// while an operator watches.
        /// </summary>
        string Describe();
    }

    /// <summary>
    /// A game that can save and restore its state. That makes rejoins and repairs quick, and allows
    /// prediction and seeking.
    /// </summary>
    public interface ISnapshots
    {
        /// <summary>Writes all of the state that steps read or change.</summary>
        void Save(Stream output);

        /// <summary>
        /// Replaces the state. The bytes may come from another player: return false if they are
        /// malformed. The state may be left in any condition then, since the client restores it.
        /// </summary>
        bool Load(ReadOnlySpan<byte> state);
    }
}
