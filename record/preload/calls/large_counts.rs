//! MPI 4's functions for counts of 64 bits. They are noted as unmodelled, so that none is missed silently.

unmodelled! { "MPI_"
    (a b) Buffer_detach_c;
    (a b c) Comm_detach_buffer_c Session_detach_buffer_c;
    (a b c d) File_read_all_begin_c File_read_ordered_begin_c File_write_all_begin_c File_write_ordered_begin_c;
    (a b c d e) Bcast_c File_iread_all_c File_iread_c File_iread_shared_c File_iwrite_all_c File_iwrite_c
        File_iwrite_shared_c File_read_all_c File_read_at_all_begin_c File_read_c File_read_ordered_c File_read_shared_c
        File_write_all_c File_write_at_all_begin_c File_write_c File_write_ordered_c File_write_shared_c Imrecv_c
        Mrecv_c;
    (a b c d e f) Allreduce_c Bsend_c Exscan_c File_iread_at_all_c File_iread_at_c File_iwrite_at_all_c File_iwrite_at_c
        File_read_at_all_c File_read_at_c File_write_at_all_c File_write_at_c Ibcast_c Reduce_scatter_block_c
        Reduce_scatter_c Rsend_c Scan_c Send_c Ssend_c Win_allocate_c Win_allocate_shared_c Win_create_c;
    (a b c d e f g) Allgather_c Alltoall_c Bcast_init_c Bsend_init_c Iallreduce_c Ibsend_c Iexscan_c Irecv_c
        Ireduce_scatter_block_c Ireduce_scatter_c Irsend_c Iscan_c Isend_c Issend_c Neighbor_allgather_c
        Neighbor_alltoall_c Recv_c Recv_init_c Reduce_c Rsend_init_c Send_init_c Ssend_init_c;
    (a b c d e f g h) Allgatherv_c Allreduce_init_c Exscan_init_c Gather_c Get_c Iallgather_c Ialltoall_c
        Ineighbor_allgather_c Ineighbor_alltoall_c Ireduce_c Neighbor_allgatherv_c Put_c Reduce_scatter_block_init_c
        Reduce_scatter_init_c Scan_init_c Scatter_c;
    (a b c d e f g h i) Accumulate_c Allgather_init_c Alltoall_init_c Alltoallv_c Alltoallw_c Gatherv_c Iallgatherv_c
        Igather_c Ineighbor_allgatherv_c Iscatter_c Isendrecv_replace_c Neighbor_allgather_init_c
        Neighbor_alltoall_init_c Neighbor_alltoallv_c Neighbor_alltoallw_c Reduce_init_c Rget_c Rput_c Scatterv_c
        Sendrecv_replace_c;
    (a b c d e f g h i j) Allgatherv_init_c Gather_init_c Ialltoallv_c Ialltoallw_c Igatherv_c Ineighbor_alltoallv_c
        Ineighbor_alltoallw_c Iscatterv_c Neighbor_allgatherv_init_c Raccumulate_c Scatter_init_c;
    (a b c d e f g h i j k) Alltoallv_init_c Alltoallw_init_c Gatherv_init_c Neighbor_alltoallv_init_c
        Neighbor_alltoallw_init_c Scatterv_init_c;
    (a b c d e f g h i j k l) Get_accumulate_c Isendrecv_c Sendrecv_c;
    (a b c d e f g h i j k l m) Rget_accumulate_c;
}
