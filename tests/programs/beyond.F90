! Uses a grid, a window and a file on two ranks. HEADER, MODULE or F08 chooses the binding.
#ifdef F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
program beyond
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#ifdef HEADER
  include 'mpif.h'
#endif
  HANDLE(MPI_Comm) :: ring
  HANDLE(MPI_Win) :: window
  HANDLE(MPI_File) :: file
  HANDLE(MPI_Request) :: request
  integer(MPI_ADDRESS_KIND), parameter :: room = 64, start = 0
  integer(MPI_OFFSET_KIND) :: offset
  integer :: rank, other, provided, error
  integer, asynchronous :: outgoing(16), incoming(16), memory(16)

  call MPI_Init_thread(MPI_THREAD_MULTIPLE, provided, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  other = 1 - rank
  outgoing = rank

  call MPI_Cart_create(MPI_COMM_WORLD, 1, [2], [.true.], .false., ring, error)
  call MPI_Neighbor_alltoall(outgoing, 3, MPI_INTEGER, incoming, 3, MPI_INTEGER, ring, error)

  call MPI_Win_create(memory, room, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, error)
  call MPI_Win_fence(0, window, error)
  call MPI_Put(outgoing, 5, MPI_INTEGER, other, start, 5, MPI_INTEGER, window, error)
  call MPI_Win_fence(MPI_MODE_NOSUCCEED, window, error)
  call MPI_Win_lock(MPI_LOCK_EXCLUSIVE, other, 0, window, error)
  call MPI_Fetch_and_op(outgoing, incoming, MPI_INTEGER, other, start, MPI_NO_OP, window, error)
  call MPI_Win_unlock(other, window, error)
  call MPI_Win_free(window, error)

  offset = 64 * rank
  call MPI_File_open(MPI_COMM_WORLD, 'data', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, error)
  call MPI_File_write_at_all(file, offset, outgoing, 16, MPI_INTEGER, MPI_STATUS_IGNORE, error)
  call MPI_File_read_at(file, offset, incoming, 2, MPI_INTEGER, MPI_STATUS_IGNORE, error)
  call MPI_File_iread_at(file, offset, incoming, 4, MPI_INTEGER, request, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call MPI_File_close(file, error)
  call MPI_Finalize(error)
end program beyond
