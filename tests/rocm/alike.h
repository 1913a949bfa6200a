// Whether our declaration of a function can stand for the vendor's. Ours has int or unsigned for
// an enum, and may have void * for any pointer, or void ** for a pointer to one.
#pragma once

#include <type_traits>

template <class T> constexpr bool is_whole = std::is_integral_v<T> || std::is_enum_v<T>;

template <class Ours, class Theirs> constexpr bool alike()
{
    using O = std::remove_cv_t<std::remove_pointer_t<Ours>>;
    using T = std::remove_cv_t<std::remove_pointer_t<Theirs>>;
    if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
        if constexpr (std::is_void_v<O>)
            return true;
        else
            return alike<O, T>();
    } else if constexpr ((is_whole<Ours> && is_whole<Theirs>) ||
                         (std::is_class_v<Ours> && std::is_class_v<Theirs>)) {
        return sizeof(Ours) == sizeof(Theirs) && alignof(Ours) == alignof(Theirs);
    } else {
        return std::is_same_v<Ours, Theirs>;
    }
}

template <class Ours> struct declared;
template <class Result, class... Ours> struct declared<Result(Ours...)> {
    template <class R, class... Theirs> static constexpr bool as(R (*)(Theirs...))
    {
        return alike<Result, R>() && (alike<Ours, Theirs>() && ...);
    }
};

#define ASSERT_DECLARED(name, ...) static_assert(declared<__VA_ARGS__>::as(name), #name);
#define ASSERT_CALL(field, name, result, parameters) ASSERT_DECLARED(name, result parameters)
#define ASSERT_EQUAL(ours, theirs) static_assert((long)(ours) == (long)(theirs), #theirs)
