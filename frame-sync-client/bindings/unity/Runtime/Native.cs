#nullable enable

using System;
using System.Text;

namespace FrameSync
{
    /// <summary>An error of the native library.</summary>
    public sealed class FrameSyncException : Exception
    {
        internal FrameSyncException(Status status, string message) : base(message) => Status = status;

        /// <summary>The kind of error.</summary>
        public Status Status { get; }
    }

    internal static unsafe partial class Native
    {
        /// <summary>Call before the first use of the library.</summary>
        internal static void RequireAbi()
        {
            uint found = fsc_abi_version();
            if (found != FSC_ABI_VERSION)
            {
                throw new FrameSyncException(Status.Unsupported,
                    $"the native library has ABI {found}, and this package needs {FSC_ABI_VERSION}; " +
                    "build the two together, and restart the program or the editor");
            }
        }

        /// <summary>Throws for an error, and is false for <see cref="Status.Empty"/>.</summary>
        internal static bool Check(Status status)
        {
            if (status >= 0) return status == Status.Ok;
            byte* message = fsc_last_error();
            int length = 0;
            while (message[length] != 0) length++;
            throw new FrameSyncException(status, Encoding.UTF8.GetString(message, length));
        }

        internal static UIntPtr SizeOf<T>() where T : unmanaged => (UIntPtr)sizeof(T);

        internal static ReadOnlySpan<byte> Span(FscBytes bytes) =>
            new ReadOnlySpan<byte>(bytes.data, checked((int)(ulong)bytes.len));

        internal static string Text(FscText text) =>
            text.len == UIntPtr.Zero ? "" : Encoding.UTF8.GetString(text.data, (int)text.len);

        internal static byte[] Utf8(string text, string name)
        {
            if (text == null) throw new ArgumentNullException(name);
            if (text.IndexOf('\0') >= 0) throw new ArgumentException("The text has a NUL in it.", name);
            return Encoding.UTF8.GetBytes(text + "\0");
        }

        internal static byte Flag(bool value) => value ? (byte)1 : (byte)0;

        internal static uint Count(int value, string name) =>
            value >= 0 ? (uint)value : throw new ArgumentOutOfRangeException(name, value, "It is negative.");

        /// <summary>A time beyond what the library takes is taken as the longest.</summary>
        internal static uint Milliseconds(TimeSpan time, string name) => Whole(time.TotalMilliseconds, name);

        internal static uint Microseconds(TimeSpan time, string name) => Whole(time.Ticks / 10.0, name);

        private static uint Whole(double value, string name) =>
            value >= 0
                ? (uint)Math.Min(Math.Round(value), uint.MaxValue)
                : throw new ArgumentOutOfRangeException(name, "It is negative.");

        /// <summary>Copies lent bytes into a buffer that is reused, so that no view can dangle.</summary>
        internal static ReadOnlyMemory<byte> Keep(FscBytes bytes, ref byte[] buffer)
        {
            ReadOnlySpan<byte> span = Span(bytes);
            if (buffer.Length < span.Length) buffer = new byte[Math.Max(span.Length, 2 * buffer.Length)];
            span.CopyTo(buffer);
            return new ReadOnlyMemory<byte>(buffer, 0, span.Length);
        }
    }
}
