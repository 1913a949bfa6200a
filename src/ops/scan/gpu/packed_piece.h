/* Moves the pieces of scan_packed_nvidia.cu between shared memory and registers. */
#pragma once

#include "ops/scan/gpu/packed_move.h"

enum { PIECE_WORDS = SCAN_PIECE_BYTES / 4 };

/* A thread's piece of a run. A position takes WIDTH bytes of it. */
template <int WIDTH, bool COLUMNS, int LINES> struct packed_piece {
    /* The words that a load gives. Values of 16 bits that lie apart get one each. */
    static constexpr int LOADED = COLUMNS ? SCAN_PIECE_BYTES / WIDTH : (int)PIECE_WORDS;

    const gpu_packed_args &args;
    char *run;
    uint32_t shift;
    uint32_t number, run_number; /* within the run, and that run's within the tile */
    bool exists;

    /* If the order does not matter, the words may come backwards. */
    template <bool IN_ORDER> MEMBER void load(uint32_t *words) const
    {
        if (is_strided()) {
            const char *at = first_position();
            const int step = position_step();
            UNROLL
            for (int i = 0; i < LOADED; i++, at += step)
                words[i] = *(const unsigned_of<WIDTH> *)at;
            return;
        }
        uint32_t all[PIECE_WORDS + 4];
        const auto load_vector = [&](size_t i) {
            const bytes16 vector = ((const bytes16 *)run)[i];
            __builtin_memcpy(all + 4 * i, &vector, sizeof vector);
        };
        UNROLL
        for (size_t i = 0; i < PIECE_WORDS / 4; i++)
            load_vector(i);
        if (shift) {
            load_vector(PIECE_WORDS / 4);
            move_down(all, shift);
        }
        __builtin_memcpy(words, all, SCAN_PIECE_BYTES);
        if (IN_ORDER && args.mirrored)
            mirror(words);
    }

    MEMBER void store(uint32_t *words) const
    {
        if (is_strided()) {
            char *at = first_position();
            const int step = opaque(position_step());
            UNROLL
            for (int i = 0; i < PIECE_WORDS * 4 / WIDTH; i++, at += step)
                *(unsigned_of<WIDTH> *)at =
                    (unsigned_of<WIDTH>)(WIDTH == 4 ? words[i] : words[i / 2] >> i % 2 * 16);
            return;
        }
        if (args.mirrored)
            mirror(words);
        const auto store_vector = [&](size_t i, const uint32_t *from) {
            ((bytes16 *)run)[i] = {
                {from[4 * i], from[4 * i + 1], from[4 * i + 2], from[4 * i + 3]}};
        };
        if (shift) {
            uint32_t all[PIECE_WORDS + 8] = {};
            __builtin_memcpy(all + 4, words, SCAN_PIECE_BYTES);
            move_down<PIECE_WORDS + 4>(all, VECTOR - shift);
            UNROLL
            for (size_t i = 0; i <= PIECE_WORDS / 4; i++)
                store_vector(i, all);
        } else {
            UNROLL
            for (size_t i = 0; i < PIECE_WORDS / 4; i++)
                store_vector(i, words);
        }
    }

  private:
    MEMBER bool is_strided() const { return COLUMNS && (LINES == 1 || args.pieces > 1); }

    MEMBER char *first_position() const
    {
        const uint32_t last = run_bytes(args) - args.pieces * WIDTH;
        return run + (shift + number * WIDTH + (args.mirrored ? last : 0));
    }

    MEMBER int position_step() const { return (int)args.pieces * (args.mirrored ? -WIDTH : WIDTH); }

    static MEMBER uint32_t middle(uint32_t low, uint32_t high, uint32_t bits)
    {
        return (uint32_t)(((uint64_t)high << 32 | low) >> bits % 32);
    }

    /* By less than a vector. Registers have no index, so each count of words has its own code. */
    template <int COUNT = PIECE_WORDS> static MEMBER void move_down(uint32_t *words, uint32_t bytes)
    {
        const auto by = [&](int skip) {
            UNROLL
            for (int i = 0; i < COUNT; i++)
                words[i] = WIDTH == 4 ? words[i + skip]
                                      : middle(words[i + skip], words[i + skip + 1], bytes * 8);
        };
        bytes < 8 ? bytes < 4 ? by(0) : by(1) : bytes < 12 ? by(2) : by(3);
    }

    static MEMBER void mirror(uint32_t *words)
    {
        UNROLL
        for (int i = 0; i < PIECE_WORDS / 2; i++) {
            const uint32_t low = words[i];
            const uint32_t high = words[PIECE_WORDS - 1 - i];
            words[i] = WIDTH == 4 ? high : middle(high, high, 16);
            words[PIECE_WORDS - 1 - i] = WIDTH == 4 ? low : middle(low, low, 16);
        }
    }
};
