#nullable enable

using System;
using System.Collections.Generic;

namespace FrameSync
{
    /// <summary>
    /// Something with native threads, which run until it is disposed. Any thread may use it, but
    /// only one at a time.
    /// </summary>
    public abstract unsafe class NativeObject : IDisposable
    {
        // This list stands in for finalizers, which could free a handle while a call is using it.
        private static readonly List<NativeObject> Live = new List<NativeObject>();

        private void* handle;

        private protected NativeObject(void* handle)
        {
            this.handle = handle;
            lock (Live) Live.Add(this);
        }

        private protected void* Pointer =>
            handle != null ? handle : throw new ObjectDisposedException(nameof(FrameSync));

        private protected bool IsDisposed => handle == null;

        /// <summary>
        /// Disposes every client, room, browser and host, newest first. The Unity editor never unloads a
        /// plug-in, so the package calls this when play mode ends and before scripts are reloaded.
        /// </summary>
        public static void DisposeAll()
        {
            NativeObject[] live;
            lock (Live) live = Live.ToArray();
            for (int index = live.Length - 1; index >= 0; index--) live[index].Dispose();
        }

        /// <summary>Ends its threads and frees it. A second call does nothing.</summary>
        public void Dispose()
        {
            void* freed = handle;
            lock (Live)
            {
                if (!Live.Remove(this)) return;
                handle = null;
            }
            Free(freed);
        }

        private protected abstract void Free(void* freed);
    }
}
