using System;
using System.Collections.Generic;
using UnityEngine;

namespace FrameSync.Samples
{
    /// <summary>Add this to an empty object, and press Play. The arrows steer, and space goes home.</summary>
    public sealed class Dots : MonoBehaviour
    {
        private const string GameName = "dots";

        private readonly List<Transform> dots = new List<Transform>();
        private readonly DotsGame game = new DotsGame();
        private readonly ClientOptions options = new ClientOptions { Prediction = true };
        private readonly string player = Guid.NewGuid().ToString("N");
        private List<LanGame> found = new List<LanGame>();
        private string ticket = "", news = "";
        private LanBrowser browser;
        private LanHost host;
        private Client client;

        private static MatchOptions Room => new MatchOptions(GameName, 2);

        private void Update()
        {
            if (client == null) return;
            Span<byte> stick = stackalloc byte[] { Axis("Horizontal"), Axis("Vertical") };
            if (client.Role == Role.Player)
            {
                client.Hold(stick);
                if (Input.GetKeyDown(KeyCode.Space)) client.Send(stackalloc byte[] { DotsGame.GoHome });
            }
            Progress progress = client.Update(game);
            if (progress.Frame != null) Draw(progress.Alpha);
            while (client.TryPollEvent(out ClientEvent next))
            {
                if (next.Kind != EventKind.Command) news = $"{next.Kind} {next.Text}";
            }
        }

        private void OnGUI()
        {
            GUILayout.Label(news);
            if (client != null)
            {
                GUILayout.Label($"{client.State}, {client.Stats.RttMs:0} ms");
                return;
            }
            Offer("Play alone", () => client = Client.Offline(Room, options));
            Offer("Host on the LAN", () =>
            {
                host ??= new LanHost(GameName, SystemInfo.deviceName);
                client = Client.JoinOpen(host.Address, Room, player, options);
            });
            Offer("Look for LAN games", () => browser ??= new LanBrowser(GameName));
            // The list may change only between one round of layout and drawing and the next.
            if (browser != null && Event.current.type == EventType.Layout) found = browser.GetGames();
            foreach (LanGame hosted in found)
            {
                Offer($"Join {hosted.Name}", () => client = Client.JoinOpen(hosted.Address, Room, player, options));
            }
            ticket = GUILayout.TextField(ticket, GUILayout.Width(300));
            Offer("Join with this ticket", () => client = Client.Join(ticket.Trim(), options));
        }

        private void OnDestroy()
        {
            client?.Dispose();
            browser?.Dispose();
            host?.Dispose();
        }

        private static byte Axis(string name) => unchecked((byte)Math.Sign(Input.GetAxisRaw(name)));

        private static Vector3 Place(int[] positions, int seat) =>
            new Vector3(positions[2 * seat] / 1000f, positions[2 * seat + 1] / 1000f, 0);

        private void Offer(string label, Action choose)
        {
            if (!GUILayout.Button(label)) return;
            try
            {
                choose();
            }
            catch (FrameSyncException error)
            {
                news = error.Message;
            }
        }

        private void Draw(float alpha)
        {
            for (int seat = 0; seat < game.Now.Length / 2; seat++)
            {
                if (seat == dots.Count) dots.Add(GameObject.CreatePrimitive(PrimitiveType.Sphere).transform);
                dots[seat].position = Vector3.Lerp(Place(game.Before, seat), Place(game.Now, seat), alpha);
            }
        }
    }
}
