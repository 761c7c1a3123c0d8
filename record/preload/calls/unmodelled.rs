//! The functions that communicate, and have no action in a recording.

/// All their arguments are integers or pointers, and each takes one word, so only their number matters.
macro_rules! unmodelled {
    ($prefix:literal $($arguments:tt $($name:ident)*;)*) => {
        $($(unmodelled!(@one $prefix $name $arguments);)*)*
    };
    (@one $prefix:literal $name:ident ($($argument:ident)*)) => {
        export!($prefix $name($($argument: usize),*) => {
            let call = $crate::session::Call::enter(concat!($prefix, stringify!($name)));
            let result = real!($prefix $name($($argument: usize),*));
            call.map_or(result, |call| call.leave(result, $crate::session::Session::unmodelled))
        });
    };
}

// One-sided communication.
unmodelled! { "MPI_"
    (a) Win_complete Win_flush_all Win_flush_local_all Win_free Win_unlock_all Win_wait;
    (a b) Win_fence Win_flush Win_flush_local Win_lock_all Win_set_info Win_test Win_unlock;
    (a b c) Win_create_dynamic Win_post Win_start;
    (a b c d) Win_lock;
    (a b c d e f) Win_allocate Win_allocate_shared Win_create;
    (a b c d e f g) Compare_and_swap Fetch_and_op;
    (a b c d e f g h) Get Put;
    (a b c d e f g h i) Accumulate Rget Rput;
    (a b c d e f g h i j) Raccumulate;
    (a b c d e f g h i j k l) Get_accumulate;
    (a b c d e f g h i j k l m) Rget_accumulate;
}

// Files.
unmodelled! { "MPI_"
    (a) File_close File_sync;
    (a b) File_delete File_get_position_shared File_get_size File_preallocate File_set_atomicity File_set_info
        File_set_size;
    (a b c) File_read_all_end File_read_at_all_end File_read_ordered_end File_seek_shared File_write_all_end
        File_write_at_all_end File_write_ordered_end;
    (a b c d) File_read_all_begin File_read_ordered_begin File_write_all_begin File_write_ordered_begin;
    (a b c d e) File_iread File_iread_all File_iread_shared File_iwrite File_iwrite_all File_iwrite_shared File_open
        File_read File_read_all File_read_at_all_begin File_read_ordered File_read_shared File_write File_write_all
        File_write_at_all_begin File_write_ordered File_write_shared;
    (a b c d e f) File_iread_at File_iread_at_all File_iwrite_at File_iwrite_at_all File_read_at File_read_at_all
        File_set_view File_write_at File_write_at_all;
}

// Neighbourhood collectives.
unmodelled! { "MPI_"
    (a b c d e f g) Neighbor_allgather Neighbor_alltoall;
    (a b c d e f g h) Ineighbor_allgather Ineighbor_alltoall Neighbor_allgatherv;
    (a b c d e f g h i) Ineighbor_allgatherv Neighbor_alltoallv Neighbor_alltoallw;
    (a b c d e f g h i j) Ineighbor_alltoallv Ineighbor_alltoallw;
}

// Other jobs.
unmodelled! { "MPI_"
    (a b) Comm_join;
    (a b c) Lookup_name Publish_name Unpublish_name;
    (a b c d e) Comm_accept Comm_connect;
    (a b c d e f g h) Comm_spawn;
    (a b c d e f g h i) Comm_spawn_multiple;
}

// Persistent collectives, as Open MPI's extension.
unmodelled! { "MPIX_"
    (a b c) Barrier_init;
    (a b c d e f g) Bcast_init;
    (a b c d e f g h) Allreduce_init Exscan_init Reduce_scatter_block_init Reduce_scatter_init Scan_init;
    (a b c d e f g h i) Allgather_init Alltoall_init Neighbor_allgather_init Neighbor_alltoall_init Reduce_init;
    (a b c d e f g h i j) Allgatherv_init Gather_init Neighbor_allgatherv_init Scatter_init;
    (a b c d e f g h i j k) Alltoallv_init Alltoallw_init Gatherv_init Neighbor_alltoallv_init Neighbor_alltoallw_init
        Scatterv_init;
}

// Recovery from failed processes.
unmodelled! { "MPIX_"
    (a) Comm_revoke;
    (a b) Comm_agree Comm_shrink;
    (a b c) Comm_iagree;
}

// MPICH's communicators of streams and of threads. Their own sends and receives cannot be used without these.
unmodelled! { "MPIX_"
    (a b c) Stream_comm_create Threadcomm_init;
    (a b c d) Stream_comm_create_multiplex;
}

// What MPI 4 adds.
unmodelled! { "MPI_"
    (a) Buffer_iflush;
    (a b) Comm_iflush_buffer Pready Session_iflush_buffer;
    (a b c) Barrier_init Parrived Pready_list Pready_range;
    (a b c d) Comm_idup_with_info;
    (a b c d e f g) Bcast_init;
    (a b c d e f g h) Allreduce_init Exscan_init Reduce_scatter_block_init Reduce_scatter_init Scan_init;
    (a b c d e f g h i) Allgather_init Alltoall_init Isendrecv_replace Neighbor_allgather_init Neighbor_alltoall_init
        Precv_init Psend_init Reduce_init;
    (a b c d e f g h i j) Allgatherv_init Gather_init Neighbor_allgatherv_init Scatter_init;
    (a b c d e f g h i j k) Alltoallv_init Alltoallw_init Gatherv_init Neighbor_alltoallv_init Neighbor_alltoallw_init
        Scatterv_init;
    (a b c d e f g h i j k l) Isendrecv;
}
