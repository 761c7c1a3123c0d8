//! The functions that communicate, but have no action in a recording. Each call is written as `unmodelled`, so that
//! none is missed silently.

/// Exports each name once for each of the listed pairs of a prefix and a suffix. The suffix `_c` marks MPI 4's form for
/// counts of 64 bits. Every argument is an integer or a pointer and takes one word, so only their number matters.
macro_rules! unmodelled {
    ($spellings:tt $($arguments:tt $($name:ident)*;)*) => {
        $($(unmodelled!(@one $spellings $name $arguments);)*)*
    };
    (@one [$($prefix:literal $suffix:literal),*] $name:ident $arguments:tt) => {
        $(unmodelled!(@named concat!($prefix, stringify!($name), $suffix), $arguments);)*
    };
    (@named $name:expr, ($($argument:ident)*)) => {
        export!(@named $name, ($($argument: usize),*) => {
            let call = $crate::recorder::Call::enter($name);
            if call.is_some() && $crate::live::is_on() {
                $crate::live::refuse_function($name);
            }
            let result = real!(@named concat!("P", $name), ($($argument),*));
            call.map_or(result, |call| call.leave(result, $crate::recorder::Recorder::unmodelled))
        });
    };
}

// Non-blocking exchanges.
unmodelled! { ["MPI_" "", "MPI_" "_c"]
    (a b c d e f g h i) Isendrecv_replace;
    (a b c d e f g h i j k l) Isendrecv;
}

// Other jobs, partitioned communication, and the rest of what MPI 4 adds.
unmodelled! { ["MPI_" ""]
    (a) Buffer_iflush;
    (a b) Comm_iflush_buffer Comm_join Pready Session_iflush_buffer;
    (a b c) Lookup_name Parrived Pready_list Pready_range Publish_name Unpublish_name;
    (a b c d e) Comm_accept Comm_connect;
    (a b c d e f g h) Comm_spawn;
    (a b c d e f g h i) Comm_spawn_multiple Precv_init Psend_init;
}

// Recovery from failed processes, and MPICH's communicators of streams and of threads. The sends and receives of
// those cannot be used without them.
unmodelled! { ["MPIX_" ""]
    (a) Comm_revoke;
    (a b) Comm_agree Comm_shrink;
    (a b c) Comm_iagree Stream_comm_create Threadcomm_init;
    (a b c d) Stream_comm_create_multiplex;
}
