#nullable enable

using System;
using System.Collections.Generic;
using static FrameSync.Native;

namespace FrameSync
{
    /// <summary>A game that a host announces. Anyone on the network can write its texts.</summary>
    public sealed class LanGame
    {
        internal LanGame(in FscLanGame raw) =>
            (Id, Name, Info, Address) = (Text(raw.id), Text(raw.name), Text(raw.info), Text(raw.address));

        /// <summary>Tells hosts of one name apart, and stays the same while the host runs.</summary>
        public string Id { get; }

        /// <summary>The name to show.</summary>
        public string Name { get; }

        /// <summary>What the host adds, such as the map.</summary>
        public string Info { get; }

        /// <summary>The relay to give to <see cref="Client.JoinOpen"/>.</summary>
        public string Address { get; }
    }

    /// <summary>Keeps a list of the games on the local network.</summary>
    public sealed unsafe class LanBrowser : NativeObject
    {
        /// <summary>Starts looking for the hosts of a game.</summary>
        public LanBrowser(string game) : base(Start(game)) { }

        /// <summary>The games known now, by name. It does not block.</summary>
        public List<LanGame> GetGames()
        {
            var games = new List<LanGame>();
            FscLanGame raw = default;
            while (Check(fsc_browser_game((FscBrowser*)Pointer, (UIntPtr)games.Count, &raw, SizeOf<FscLanGame>())))
            {
                games.Add(new LanGame(raw));
            }
            return games;
        }

        private protected override void Free(void* freed) => fsc_browser_free((FscBrowser*)freed);

        private static FscBrowser* Start(string game)
        {
            RequireAbi();
            FscBrowser* made;
            fixed (byte* text = Utf8(game, nameof(game))) Check(fsc_browser_new(text, &made));
            return made;
        }
    }

    /// <summary>
    /// A relay inside this process, which anyone on the network may join. Disposing it ends its matches.
    /// </summary>
    public sealed unsafe class LanHost : NativeObject
    {
        /// <summary>
        /// Starts the relay, and announces it to the browsers of a game. Each text may have 200 bytes.
        /// A port of 0 stands for 7777, or any other if that is taken.
        /// </summary>
        public LanHost(string game, string name, string info = "", ushort port = 0)
            : base(Start(game, name, info, port))
        {
            FscText address;
            Check(fsc_host_address((FscHost*)Pointer, &address));
            Address = Text(address);
        }

        /// <summary>Where the host's own player joins.</summary>
        public string Address { get; }

        /// <summary>Changes the <see cref="LanGame.Info"/> that browsers see.</summary>
        public void SetInfo(string info)
        {
            fixed (byte* text = Utf8(info, nameof(info))) Check(fsc_host_set_info((FscHost*)Pointer, text));
        }

        private protected override void Free(void* freed) => fsc_host_free((FscHost*)freed);

        private static FscHost* Start(string game, string name, string info, ushort port)
        {
            RequireAbi();
            FscHost* made;
            fixed (byte* gameText = Utf8(game, nameof(game)), nameText = Utf8(name, nameof(name)),
                infoText = Utf8(info, nameof(info)))
            {
                Check(fsc_host_start(gameText, nameText, infoText, port, &made));
            }
            return made;
        }
    }
}
