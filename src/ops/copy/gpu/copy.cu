#include "gpu/kernels/map.h"

template <int BYTES> struct identity {
    using Word = unsigned_of<BYTES>;
    static constexpr int MOST_INPUTS = 1;
    static constexpr bool CONVERTS = true, HAS_TABLES = false;

    MEMBER explicit identity(const gpu_map_common & /*common*/) {}

    template <class Each> MEMBER void run(const gpu_map_common & /*common*/, Each each) const
    {
        each([](auto input) { return input(0); });
    }
};

MAP_KERNELS(copy_1, 6, 6, identity<1>)
MAP_KERNELS(copy_2, 6, 6, identity<2>)
MAP_KERNELS(copy_4, 6, 6, identity<4>)
MAP_KERNELS(copy_8, 6, 6, identity<8>)
