//! The fields of each function's record. A record has no length, so even those of no interest must be known.

use std::sync::LazyLock;

/// Each function in the order of its number, with a letter for each field. `-` is a number without a record.
///
/// | letter | field |
/// |---|---|
/// | `b`, `h`, `i`, `q` | a number of 1, 2, 4 or 8 bytes |
/// | `B`, `H`, `I` | a list of those, after its length |
/// | `C`, `D`, `J` | a list of `B`, of `C`, or of `I` |
/// | `S` | a list of statuses, if the record has any |
/// | `m`, `r` | an `i` that is the caller's rank, or the root |
/// | `?` | the next field is there only if the caller is the root |
const TABLE: &str = "\
    Send:ihiih Recv:ihiihS Get_count:Shi Bsend:ihiih Ssend:ihiih Rsend:ihiih Buffer_attach:i Buffer_detach:i \
    Isend:ihiihi Ibsend:ihiihi Issend:ihiihi Irsend:ihiihi Irecv:ihiihi Wait:iS Test:iiS Request_free:i Waitany:iIiS \
    Testany:iIiiS Waitall:iIS Testall:iIiS Waitsome:iIiIS Testsome:iIiIS Iprobe:iihiS Probe:iihS Cancel:i \
    Test_cancelled:Si Send_init:ihiihi Bsend_init:ihiihi Ssend_init:ihiihi Rsend_init:ihiihi Recv_init:ihiihi \
    Start:i Startall:iI Sendrecv:ihiiihiihS Sendrecv_replace:ihiiiihS Type_contiguous:ihh Type_vector:iiihh \
    Type_hvector:iiihh Type_indexed:iIIhh Type_hindexed:iIIhh Type_struct:iIIHh Address:i Type_extent:hi \
    Type_size:hi Type_lb:hi Type_ub:hi Type_commit:h Type_free:h Get_elements:Shi Pack:ihiiih Unpack:iiiihh \
    Pack_size:ihhi Barrier:h Bcast:ihih Gather:mihrh?i?h Gatherv:miihrh?I?Ih Scatter:mihrh?i?h Scatterv:mihihrh?I?I \
    Allgather:ihihh Allgatherv:iihIIhh Alltoall:ihihh Alltoallv:iIIhIIhh Reduce:ihbih Op_create:ib Op_free:b \
    Allreduce:ihbh Reduce_scatter:iIhbh Scan:ihbh Group_size:hi Group_rank:hi Group_translate_ranks:hiIhI \
    Group_compare:hhb Comm_group:hh Group_union:hhh Group_intersection:hhh Group_difference:hhh Group_incl:hiIh \
    Group_excl:hiIh Group_range_incl:hiJh Group_range_excl:hiJh Group_free:h Comm_size:hi Comm_rank:hi \
    Comm_compare:hhb Comm_dup:hh Comm_create:hhh Comm_split:hiih Comm_free:h Comm_test_inter:hi Comm_remote_size:hi \
    Comm_remote_group:hh Intercomm_create:hihiih Intercomm_merge:hih Keyval_create:h Keyval_free:h Attr_put:hi \
    Attr_get:hii Attr_delete:hi Topo_test:hb Cart_create:hiIIih Dims_create:iiII Graph_create:ihiIIih \
    Graphdims_get:hii Graph_get:iihiiII Cartdim_get:hi Cart_get:ihiIII Cart_rank:ihIi Cart_coords:ihiiI \
    Graph_neighbors_count:hii Graph_neighbors:ihiiI Cart_shift:hiiii Cart_sub:ihIh Cart_map:hiIIi Graph_map:ihiIIi \
    Get_processor_name:Bi Get_version:ii Errhandler_create:h Errhandler_set:hh Errhandler_get:hh Errhandler_free:h \
    Error_string:iBi Error_class:ii Wtime: Wtick: Init:C Finalize: Initialized:i Abort:hi - Close_port:B \
    Comm_accept:Bhihh Comm_connect:Bhihh Comm_disconnect:h Comm_get_parent:h Comm_join:ih Comm_spawn:mrhh?B?C?i?h?I \
    Comm_spawn_multiple:imrhh?i?C?D?I?H?I Lookup_name:BhB Open_port:hB Publish_name:BhB Unpublish_name:BhB \
    Accumulate:ihiiihbh Get:ihiiihh Put:ihiiihh Win_complete:h Win_create:iihhh Win_fence:bh Win_free:h \
    Win_get_group:hh Win_lock:bibh Win_post:hbh Win_start:hbh Win_test:hi Win_unlock:ih Win_wait:h \
    Alltoallw:iIIHIIHh Exscan:ihbh Add_error_class:i Add_error_code:ii Add_error_string:iB Comm_call_errhandler:hi \
    Comm_create_keyval:h Comm_delete_attr:hh Comm_free_keyval:h Comm_get_attr:hhi Comm_get_name:hBi Comm_set_attr:hh \
    Comm_set_name:hB File_call_errhandler:hi Grequest_complete:i Grequest_start:i Init_thread:Cbb Is_thread_main:i \
    Query_thread:b Status_set_cancelled:Si Status_set_elements:Shi Type_create_keyval:h Type_delete_attr:hh \
    Type_dup:hh Type_free_keyval:h Type_get_attr:hhi Type_get_contents:iiihiiiIIH Type_get_envelope:hiiib \
    Type_get_name:hBi Type_set_attr:hh Type_set_name:hB Type_match_size:bih Win_call_errhandler:hi \
    Win_create_keyval:h Win_delete_attr:hh Win_free_keyval:h Win_get_attr:hhi Win_get_name:hBi Win_set_attr:hh \
    Win_set_name:hB Alloc_mem:ih Comm_create_errhandler:h Comm_get_errhandler:hh Comm_set_errhandler:hh \
    File_create_errhandler:h File_get_errhandler:hh File_set_errhandler:hh Finalized:i Free_mem: Get_address:i \
    Info_create:h Info_delete:hB Info_dup:hh Info_free:h Info_get:hBiBi Info_get_nkeys:hi Info_get_nthkey:hiB \
    Info_get_valuelen:hBii Info_set:hBB Pack_external:Bihiii Pack_external_size:Bihi Request_get_status:iiS \
    Type_create_darray:iiiIBIIbhh Type_create_hindexed:iIIhh Type_create_hvector:iiihh \
    Type_create_indexed_block:iiIhh Type_create_resized:hiih Type_create_struct:iIIHh Type_create_subarray:iIIIbhh \
    Type_get_extent:hii Type_get_true_extent:hii Unpack_external:Biiiih Win_create_errhandler:h \
    Win_get_errhandler:hh Win_set_errhandler:hh File_open:hBbhh File_close:h File_delete:Bh File_set_size:hq \
    File_preallocate:hq File_get_size:hq File_get_group:hh File_get_amode:hb File_set_info:hh File_get_info:hh \
    File_set_view:hqhhBh File_get_view:hqhhB File_read_at:hqihS File_read_at_all:hqihS File_write_at:hqihS \
    File_write_at_all:hqihS File_iread_at:hqihi File_iwrite_at:hqihi File_read:hihS File_read_all:hihS \
    File_write:hihS File_write_all:hihS File_iread:hihi File_iwrite:hihi File_seek:hqb File_get_position:hq \
    File_get_byte_offset:hqq File_read_shared:hihS File_write_shared:hihS File_iread_shared:hihi \
    File_iwrite_shared:hihi File_read_ordered:hihS File_write_ordered:hihS File_seek_shared:hqb \
    File_get_position_shared:hq File_read_at_all_begin:hqih File_read_at_all_end:hS File_write_at_all_begin:hqih \
    File_write_at_all_end:hS File_read_all_begin:hih File_read_all_end:hS File_write_all_begin:hih \
    File_write_all_end:hS File_read_ordered_begin:hih File_read_ordered_end:hS File_write_ordered_begin:hih \
    File_write_ordered_end:hS File_get_type_extent:hhi Register_datarep:B File_set_atomicity:hi \
    File_get_atomicity:hi File_sync:h - Function_enter:q Function_exit:q";

/// The name without `MPI_`, and the letters.
pub static SIGNATURES: LazyLock<Vec<Option<(&str, &str)>>> =
    LazyLock::new(|| TABLE.split(' ').map(|entry| entry.split_once(':')).collect());
