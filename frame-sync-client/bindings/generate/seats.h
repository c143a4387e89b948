
/** Whether `seat` is in the set. */
static inline bool fsc_seats_contain(FscSeats seats, uint32_t seat) {
    return seat < 128 && ((seat < 64 ? seats.low : seats.high) >> seat % 64 & 1) != 0;
}

/** The set with `seat` added. */
static inline FscSeats fsc_seats_add(FscSeats seats, uint32_t seat) {
    if (seat < 128) *(seat < 64 ? &seats.low : &seats.high) |= (uint64_t)1 << seat % 64;
    return seats;
}

#endif /* FRAME_SYNC_H */
