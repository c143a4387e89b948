using System;
using System.IO;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

internal static class Program
{
    private static void Main(string[] arguments)
    {
        switch (arguments[0])
        {
            case "play": new MatchPlayer().Play(arguments[1]); break;
            case "duel": new Duel().Play(arguments[1]); break;
            case "fallback": Fallback.Play(arguments[1]); break;
            case "explained": new Explained().Play(arguments[1], arguments[2]); break;
            case "replay": Wrapper.PlayRecording(arguments[1]); break;
            case "wrapper": Wrapper.CheckAll(); break;
            case "strategy": Strategy.CheckAll(); break;
            case "room": RoomGuest.Play(arguments[1], arguments.Skip(2).ToArray()); break;
            case "lan": Lan.Host(); break;
            default: throw new ArgumentException("usage: play TICKET | duel TICKET | fallback TICKET | explained TICKET FOLDER | replay FILE | wrapper | strategy | room CODE RELAY... | lan");
        }
    }

    public static void Require(bool holds, [CallerFilePath] string file = "", [CallerLineNumber] int line = 0)
    {
        if (!holds) throw new Exception($"not true: {Path.GetFileName(file)}:{line}");
    }

    /// <summary>Tries once a display frame. The script that runs this program bounds the wait.</summary>
    public static void Until(Func<bool> done)
    {
        while (!done()) Thread.Sleep(16);
    }

    /// <summary>The names of the process's threads, but for those that the runtime starts as it likes.</summary>
    public static string[] Threads() =>
        Directory.GetDirectories("/proc/self/task").Select(Name)
            .Where(name => name != null && !name.StartsWith(".NET", StringComparison.Ordinal)).ToArray();

    private static string Name(string task)
    {
        try
        {
            return File.ReadAllText(task + "/comm").Trim();
        }
        catch (IOException)
        {
            return null;
        }
    }
}
