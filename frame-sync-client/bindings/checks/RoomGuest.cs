using System;
using System.Linq;
using FrameSync;
using static Program;

/// <summary>Joins the room of room.c by its code, and plays its three matches.</summary>
internal static class RoomGuest
{
    public static void Play(string code, string[] relays)
    {
        var options = new RoomOptions("tally", "1", relays) { Label = "Player", Data = new byte[] { 7 } };
        RequireRefusal(Room.Join("000 000 000", options), RefusalKind.NoRoom);
        RequireRefusal(Room.Join(code, new RoomOptions("tally", "2", relays)), RefusalKind.Mismatch);
        using Room room = Room.Join(code.ToLowerInvariant().Replace("-", " "), options);
        Require(room.Chat("Zo\u00eb says hi"));
        for (int round = 1; round <= 3; round++)
        {
            using Client client = Client.Join(AwaitStart(room));
            Require(room.Code == code && !room.IsHost && room.GetMatch().Data == "desert");
            RoomMember me = room.GetMembers().Single(member => member.Id == room.Me);
            Require(me.Seat == client.Seat && me.Data.Span[0] == 7 && room.GetMembers().Count == 3);
            var game = new Tally();
            bool finished = false;
            Until(() =>
            {
                if (client.Update(game).Steps > 0 && !finished)
                {
                    finished = game.ConfirmedStep >= Tally.LastStep;
                    if (finished) client.Finish(BitConverter.GetBytes(game.Checksum()));
                    else client.Send(new[] { (byte)'#' });
                }
                return client.IsOver;
            });
            Require(finished && client.State == State.Ended);
            Console.WriteLine($"seat {client.Seat} {game.Checksum():x16}");
        }
    }

    private static string AwaitStart(Room room)
    {
        Require(room.SetReady(true));
        RoomEvent news = default;
        string said = "";
        Until(() =>
        {
            if (!room.TryPollEvent(out news)) return false;
            if (news.Kind == RoomEventKind.Failed) throw new Exception(news.Text);
            if (news.Kind == RoomEventKind.Chat) said = $"{news.Label}: {news.Text}";
            return news.Kind == RoomEventKind.Started;
        });
        Require(said == "Player: <b>go</b> %s");
        return news.Text;
    }

    private static void RequireRefusal(Room room, RefusalKind kind)
    {
        using (room)
        {
            RoomEvent news = default;
            Until(() => room.TryPollEvent(out news));
            Require(news.Kind == RoomEventKind.Failed && news.Refusal == kind && !room.Chat("anyone?"));
            Console.Error.WriteLine(news.Text);
        }
    }
}
