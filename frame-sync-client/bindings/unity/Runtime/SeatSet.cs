#nullable enable

using System;

namespace FrameSync
{
    /// <summary>A set of seats. The default is empty.</summary>
    public readonly struct SeatSet : IEquatable<SeatSet>
    {
        /// <summary>The most seats that a match can have.</summary>
        public const int Limit = 128;

        internal readonly FscSeats Bits;

        internal SeatSet(FscSeats bits) => Bits = bits;

        /// <summary>How many members there are.</summary>
        public int Count
        {
            get
            {
                int count = 0;
                foreach (int _ in this) count++;
                return count;
            }
        }

        /// <summary>Whether the seat is a member.</summary>
        public bool Contains(int seat) =>
            (uint)seat < Limit && ((seat < 64 ? Bits.low : Bits.high) >> (seat % 64) & 1) != 0;

        /// <summary>The set with a seat added.</summary>
        public SeatSet With(int seat)
        {
            if ((uint)seat >= Limit) throw new ArgumentOutOfRangeException(nameof(seat));
            FscSeats bits = Bits;
            (seat < 64 ? ref bits.low : ref bits.high) |= 1UL << (seat % 64);
            return new SeatSet(bits);
        }

        /// <inheritdoc/>
        public bool Equals(SeatSet other) => Bits.low == other.Bits.low && Bits.high == other.Bits.high;

        /// <inheritdoc/>
        public override bool Equals(object? other) => other is SeatSet set && Equals(set);

        /// <inheritdoc/>
        public override int GetHashCode() => (Bits.low ^ (Bits.high * 31)).GetHashCode();

        /// <summary>The members, lowest first.</summary>
        public Enumerator GetEnumerator() => new Enumerator(this);

        /// <summary>For <c>foreach</c>.</summary>
        public struct Enumerator
        {
            private readonly SeatSet set;

            internal Enumerator(SeatSet set) => (this.set, Current) = (set, -1);

            /// <summary>The seat.</summary>
            public int Current { get; private set; }

            /// <summary>Goes to the next seat.</summary>
            public bool MoveNext()
            {
                while (++Current < Limit)
                {
                    if (set.Contains(Current)) return true;
                }
                return false;
            }
        }
    }
}
