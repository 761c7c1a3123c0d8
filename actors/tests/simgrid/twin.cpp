// The examples of pdes-actors, written for SimGrid's S4U. Its arguments are a platform, an example and that one's numbers.
// Actor n runs on the host n, in the platform's order, which the names `h0`, `h1` and so on give.
#include <simgrid/plugins/live_migration.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <simgrid/s4u.hpp>
#include <vector>

namespace s4u = simgrid::s4u;

struct Message {
    int kind;
    uint32_t from, key, node;
    int purpose, count;
};

static std::vector<double> numbers;
static std::vector<s4u::Mailbox *> boxes;
static uint64_t messages;

static s4u::Host *host(uint32_t number) {
    return s4u::Host::by_name("h" + std::to_string(number));
}

static void send(uint32_t to, Message message, uint64_t bytes) {
    messages++;
    boxes[to]->put_init(new Message(message), bytes)->detach();
}

// Messages to an actor leave at once, and it gets them in the order of their arrival.
template <class React> static void spawn(uint32_t number, React react) {
    boxes.push_back(s4u::Mailbox::by_name(std::to_string(number)));
    auto actor = s4u::Actor::create("actor", host(number), [=] {
        for (;;) react(*boxes[number]->get_unique<Message>());
    });
    boxes[number]->set_receiver(actor->daemonize());
}

// Workers, tasks, and each task's flops, input and result. It prints each worker's tasks, and the time.
static void farm() {
    static std::vector<int> done(numbers[0] + 1);
    boxes.resize(2 * done.size());
    for (uint32_t box = 0; box < boxes.size(); box++) boxes[box] = s4u::Mailbox::by_name(std::to_string(box));
    for (uint32_t worker = 1; worker < done.size(); worker++) {
        // The master attends to each worker by itself, so that no result waits behind another.
        s4u::Actor::create("master", host(0), [=] {
            auto *own = boxes[done.size() + worker];
            send(worker, {}, 0);
            for (own->get_unique<Message>(); done[0] < numbers[1]; own->get_unique<Message>())
                done[0]++, send(worker, {}, numbers[3]);
        });
        s4u::Actor::create("worker", host(worker), [=] {
            boxes[worker]->get_unique<Message>(), send(done.size() + worker, {}, 0);
            for (;; done[worker]++, send(done.size() + worker, {}, numbers[4]))
                boxes[worker]->get_unique<Message>(), s4u::this_actor::execute(numbers[2]);
        })->daemonize();
    }
    s4u::Engine::get_instance()->run();
    for (size_t worker = 1; worker < done.size(); worker++) printf("%d\n", done[worker]);
    printf("%.9f\n", s4u::Engine::get_clock());
}

// The memory, and the bytes that a flop dirties. Two virtual machines on h0 compute 10^10 flops each, and after a second
// the second goes to h1. It prints when that has ended, and when each has done.
static void migration() {
    static double times[3];
    s4u::Actor::create("manager", host(0), [] {
        // The rate of dirtying is given as a part of a speed limit, which is put far above that of the links.
        const double limit = 1e12, intensity = numbers[1] * host(0)->get_speed() / limit;
        s4u::VirtualMachine *vms[2];
        std::vector<s4u::ActorPtr> guests;
        for (int number : {0, 1}) {
            auto *vm = vms[number] = host(0)->create_vm("vm" + std::to_string(number), 1);
            vm->set_ramsize(numbers[0])->start();
            sg_vm_set_migration_speed(vm, limit), sg_vm_set_dirty_page_intensity(vm, intensity);
            sg_vm_set_working_set_memory(vm, 0.9 * numbers[0]);
            guests.push_back(s4u::Actor::create("guest", vm, [=] {
                s4u::this_actor::execute(1e10), times[1 + number] = s4u::Engine::get_clock();
            }));
        }
        s4u::this_actor::sleep_for(1);
        sg_vm_migrate(vms[1], host(1)), times[0] = s4u::Engine::get_clock();
        for (auto &guest : guests) guest->join();
        for (auto *vm : vms) vm->destroy();
    });
    s4u::Engine::get_instance()->run();
    for (double time : times) printf("%.9f\n", time);
}

enum { FIND, FOUND, STABILIZE, PREDECESSOR };
enum { JOIN, FINGER, LOOKUP };
const uint32_t NONE = -1;

static uint32_t place(uint32_t node) {
    uint32_t mixed = node * 0x9e3779b1u;
    return (mixed ^ mixed >> 15) * 0x85ebca6bu;
}

static bool is_between(uint32_t key, uint32_t from, uint32_t to) {
    return key - place(from) - 1 <= place(to) - place(from) - 1;
}

struct Node {
    uint32_t me, successor = NONE, predecessor = NONE, next_finger = 0, asked = 0, answered = 0;
    std::vector<uint32_t> fingers;

    uint32_t finger_key(uint32_t finger) {
        return place(me) + (1u << (31 - finger));
    }

    void find(uint32_t key, uint32_t asker, int purpose, int count) {
        if (successor == NONE) return;
        if (is_between(key, me, successor)) return send(asker, {FOUND, me, 0, successor, purpose, count}, numbers[3]);
        auto next = std::find_if(fingers.begin(), fingers.end(), [&](auto finger) { return !is_between(key, me, finger); });
        send(next == fingers.end() ? successor : *next, {FIND, me, key, asker, purpose, count}, numbers[3]);
    }

    void maintain(uint32_t founders) {
        if (successor == NONE) return send(me % founders, {FIND, me, place(me), me, JOIN, 0}, numbers[3]);
        send(successor, {STABILIZE, me}, numbers[3]);
        find(finger_key(next_finger), me, FINGER, next_finger);
        next_finger = (next_finger + 1) % fingers.size();
        find(place(place(me) ^ ++asked), me, LOOKUP, 0);
    }

    void react(const Message &it) {
        if (it.kind == FIND) find(it.key, it.node, it.purpose, it.count);
        if (it.kind == FOUND && it.purpose == LOOKUP) answered++;
        if (it.kind == FOUND && it.purpose == FINGER) fingers[it.count] = it.node;
        if (it.kind == FOUND && it.purpose == JOIN && successor == NONE)
            std::fill(fingers.begin(), fingers.end(), successor = it.node);
        if (it.kind == PREDECESSOR && is_between(place(it.node), me, successor)) successor = it.node;
        if (it.kind != STABILIZE) return;
        if (predecessor == NONE || (it.from != me && is_between(place(it.from), predecessor, me))) predecessor = it.from;
        send(it.from, {PREDECESSOR, me, 0, predecessor}, numbers[3]);
    }
};

// Nodes, founders, seconds and the bytes of a message. It prints the messages, and the lookups that were answered.
static void chord() {
    const uint32_t count = numbers[0], founders = numbers[1];
    std::vector<uint32_t> ring(founders);
    std::iota(ring.begin(), ring.end(), 0);
    std::sort(ring.begin(), ring.end(), [](auto one, auto other) { return place(one) < place(other); });
    auto founder = [&](uint32_t key, size_t further) {
        auto owner = std::partition_point(ring.begin(), ring.end(), [&](auto node) { return place(node) < key; });
        return ring[(owner - ring.begin() + further) % founders];
    };
    static std::vector<Node> nodes(count);
    for (uint32_t me = 0; me < count; me++) {
        Node *node = &nodes[me];
        node->me = me, node->fingers.resize(31 - __builtin_clz(count));
        if (me < founders) node->successor = founder(place(me), 1), node->predecessor = founder(place(me), founders - 1);
        for (size_t at = 0; me < founders && at < node->fingers.size(); at++)
            node->fingers[at] = founder(node->finger_key(at), 0);
        spawn(me, [=](const Message &message) { node->react(message); });
        s4u::Actor::create("clock", host(me), [=] {
            for (double time = 10.0 / count * me; time < numbers[2]; time += 10)
                s4u::this_actor::sleep_until(time), node->maintain(founders);
            s4u::this_actor::sleep_until(numbers[2]);
        });
    }
    s4u::Engine::get_instance()->run_until(numbers[2] - 1e-9);
    uint64_t answered = 0;
    for (auto &node : nodes) answered += node.answered;
    printf("%lu\n%lu\n", messages, answered);
}

int main(int count, char **words) {
    s4u::Engine engine(&count, words);
    const std::string example = words[2];
    if (example == "migration") sg_vm_live_migration_plugin_init();
    engine.load_platform(words[1]);
    std::transform(words + 3, words + count, std::back_inserter(numbers), atof);
    example == "farm" ? farm() : example == "migration" ? migration() : chord();
    // Its actors need not be ended one by one.
    fflush(stdout), _Exit(0);
}
