// Point-to-point calls, whose buffers may be fabric memory.
#include "compat/mpi/layer/staging.h"

namespace uma::mpi {
namespace {

template <Direction kDirection>
void message(Staging& staging, BufferArgument buffer, CountArgument count, MPI_Datatype& type,
             int peer, int /*tag*/, MPI_Comm comm) {
  staging.comm = comm;
  if (peer != MPI_PROC_NULL) staging.add_message(kDirection, buffer, count, type);
}

void matched_receive(Staging& staging, BufferArgument buffer, CountArgument count,
                     MPI_Datatype& type, const MPI_Message* matched) {
  if (matched == nullptr || *matched == MPI_MESSAGE_NO_PROC) return;
  staging.add_message(kReceived, buffer, count, type);
}

void send_and_receive(Staging& staging, BufferArgument sent, CountArgument send_count,
                      MPI_Datatype& send_type, int to, int send_tag, BufferArgument received,
                      CountArgument count, MPI_Datatype& type, int from, int tag, MPI_Comm comm) {
  message<kSent>(staging, sent, send_count, send_type, to, send_tag, comm);
  message<kReceived>(staging, received, count, type, from, tag, comm);
}

void replace(Staging& staging, BufferArgument buffer, CountArgument count, MPI_Datatype& type,
             int /*to*/, int /*send_tag*/, int /*from*/, int /*tag*/, MPI_Comm comm) {
  staging.comm = comm;
  staging.add_message(kBoth, buffer, count, type);
}

#if MPI_VERSION >= 4
// MPICH 4.0 leaves the status of these two empty, so the whole buffer goes in and comes back.
void start_replace(Staging& staging, BufferArgument buffer, MPI_Count count, MPI_Datatype type,
                   int /*to*/, int /*send_tag*/, int /*from*/, int /*tag*/, MPI_Comm comm) {
  staging.comm = comm;
  if (buffer.may_be_fabric()) staging.add_blocks(kBoth, buffer, {{buffer.get(), count, type}});
}

void start_send_and_receive(Staging& staging, BufferArgument sent, CountArgument send_count,
                            MPI_Datatype& send_type, int to, int send_tag, BufferArgument received,
                            MPI_Count count, MPI_Datatype type, int from, int tag, MPI_Comm comm) {
  message<kSent>(staging, sent, send_count, send_type, to, send_tag, comm);
  start_replace(staging, received, count, type, to, send_tag, from, tag, comm);
}
#endif

using Send = Staged<message<kSent>>;
using StartSend = Staged<message<kSent>, Form::kImmediate>;
using PrepareSend = Staged<message<kSent>, Form::kPersistent>;

}  // namespace

std::span<const Entry> message_entries() {
  static const Entry entries[] = {
      UMA_MPI_COUNTED(Send, Send),
      UMA_MPI_COUNTED(Bsend, Send),
      UMA_MPI_COUNTED(Ssend, Send),
      UMA_MPI_COUNTED(Rsend, Send),
      UMA_MPI_COUNTED(Isend, StartSend),
      UMA_MPI_COUNTED(Ibsend, StartSend),
      UMA_MPI_COUNTED(Issend, StartSend),
      UMA_MPI_COUNTED(Irsend, StartSend),
      UMA_MPI_COUNTED(Send_init, PrepareSend),
      UMA_MPI_COUNTED(Bsend_init, PrepareSend),
      UMA_MPI_COUNTED(Ssend_init, PrepareSend),
      UMA_MPI_COUNTED(Rsend_init, PrepareSend),
      UMA_MPI_COUNTED(Recv, Staged<message<kReceived>>),
      UMA_MPI_COUNTED(Irecv, Staged<message<kReceived>, Form::kImmediate>),
      UMA_MPI_COUNTED(Recv_init, Staged<message<kReceived>, Form::kPersistent>),
      UMA_MPI_COUNTED(Mrecv, Staged<matched_receive>),
      UMA_MPI_COUNTED(Imrecv, Staged<matched_receive, Form::kImmediate>),
      UMA_MPI_COUNTED(Sendrecv, Staged<send_and_receive>),
      UMA_MPI_COUNTED(Sendrecv_replace, Staged<replace>),
#if MPI_VERSION >= 4
      UMA_MPI_COUNTED(Isendrecv, Staged<start_send_and_receive, Form::kImmediate>),
      UMA_MPI_COUNTED(Isendrecv_replace, Staged<start_replace, Form::kImmediate>),
#endif
  };
  return entries;
}

}  // namespace uma::mpi
