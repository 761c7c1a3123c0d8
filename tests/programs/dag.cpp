// Runs a scheduled workflow in SimGrid, and prints when each task ends. Standard input has lines of
// `task NAME FLOPS HOST` and then of `edge PARENT CHILD BYTES`, where 0 bytes are a bare dependency.
#include <cstdio>
#include <iostream>
#include <map>
#include <simgrid/s4u.hpp>
#include <vector>

namespace s4u = simgrid::s4u;

int main(int argc, char **argv) {
    s4u::Engine engine(&argc, argv);
    engine.load_platform(argv[1]);
    std::map<std::string, s4u::ExecPtr> tasks;
    std::map<std::string, s4u::Host *> hosts;
    struct Transfer { s4u::CommPtr comm; std::string from, to; };
    std::vector<Transfer> transfers;
    std::string kind, first, second;
    double amount;
    while (std::cin >> kind >> first) {
        if (kind == "task") {
            std::cin >> amount >> second;
            tasks[first] = s4u::Exec::init()->set_name(first)->set_flops_amount(amount);
            hosts[first] = engine.host_by_name(second);
        } else if (std::cin >> second >> amount, amount == 0) {
            tasks[first]->add_successor(tasks[second]);
        } else {
            auto comm = s4u::Comm::sendto_init()->set_payload_size(amount);
            tasks[first]->add_successor(comm);
            comm->add_successor(tasks[second]);
            transfers.push_back({comm, first, second});
        }
    }
    for (auto &it : transfers) it.comm->set_source(hosts[it.from])->set_destination(hosts[it.to]);
    for (auto &[name, task] : tasks) task->set_host(hosts[name]);
    for (auto &[name, task] : tasks)
        if (task->get_state() != s4u::Activity::State::STARTED) task->vetoable_start();
    engine.run();
    for (auto &[name, task] : tasks) std::printf("%s %.9f\n", name.c_str(), task->get_finish_time());
}
