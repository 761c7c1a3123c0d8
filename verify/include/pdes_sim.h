/* States a program's branches on received data, for `pdes-sim verify`. It needs GCC, Clang or a compiler like them.
 *
 *     MPI_Recv(&x, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
 *     if (PDES_BRANCH(x, ==, 10)) ...
 *
 * has the value of `x == 10`. The relation is one of == != < <= > >=. Each side is an integer, a float or a double,
 * and is one of these:
 *
 *   - a variable that lies in the buffer of a receive, unchanged since then;
 *   - a constant;
 *   - any other variable, in a branch straight after the first receive that had a choice. Later it might be a copy.
 *
 * By using it, a program promises that no other branch, peer, tag, size or assertion depends on which message a receive
 * has taken. Outside `pdes-sim verify` it costs one call of MPI_Pcontrol. */
#ifndef PDES_SIM_H
#define PDES_SIM_H

#include <mpi.h>

struct pdes_sim_operand {
    const void *address;
    int size, kind, is_constant;
};

struct pdes_sim_branch {
    struct pdes_sim_operand left, right;
    const char *relation;
    int is_taken;
};

/* A macro, so that the call is on the program's own line. */
#define PDES_SIM_STATE(...)                                                                                            \
    __extension__({                                                                                                    \
        struct pdes_sim_branch pdes_branch = {__VA_ARGS__};                                                            \
        MPI_Pcontrol(0x70646573, &pdes_branch);                                                                        \
        pdes_branch.is_taken != 0;                                                                                     \
    })

#define PDES_SIM_KIND(type) ((type)1 / 2 > 0 ? 'f' : (type)-1 > 0 ? 'u' : 'i')

#ifdef __cplusplus

template <class T> pdes_sim_operand pdes_sim_operand_of(const T &value, int is_constant) {
    return {&value, sizeof value, PDES_SIM_KIND(T), is_constant};
}

#define PDES_BRANCH(left, relation, right)                                                                             \
    __extension__({                                                                                                    \
        const auto &pdes_left = left;                                                                                  \
        const auto &pdes_right = right;                                                                                \
        PDES_SIM_STATE(pdes_sim_operand_of(pdes_left, __builtin_constant_p(left)),                                     \
                       pdes_sim_operand_of(pdes_right, __builtin_constant_p(right)), #relation,                        \
                       pdes_left relation pdes_right);                                                                 \
    })

#else

/* A constant has no address, so that of a copy is taken. */
#define PDES_SIM_ADDRESS(value)                                                                                        \
    &__builtin_choose_expr(__builtin_constant_p(value), (__typeof__(value)){value}, value)
#define PDES_SIM_OPERAND(value)                                                                                        \
    {PDES_SIM_ADDRESS(value), sizeof(value), PDES_SIM_KIND(__typeof__(value)),                                         \
     __builtin_choose_expr(__builtin_constant_p(value), 1, 0)}

#define PDES_BRANCH(left, relation, right)                                                                             \
    PDES_SIM_STATE(PDES_SIM_OPERAND(left), PDES_SIM_OPERAND(right), #relation, (left)relation(right))

#endif
#endif
