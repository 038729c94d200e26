// Simulates jobs that circulate among service stations, as a calendar of timed callbacks.
// Arguments: stations, jobs, events, seed.
#include <algorithm>
#include <deque>
#include <functional>
#include <tuple>
#include <vector>

#include "../common.h"

namespace {

using Time = uint64_t;

class Calendar {
public:
    Time now() const { return now_; }

    void after(Time delay, std::function<void()> action)
    {
        events_.push_back({now_ + delay, serial_++, std::move(action)});
        std::push_heap(events_.begin(), events_.end(), std::greater<>());
    }

    void run(int limit)
    {
        while (limit-- > 0 && !events_.empty()) {
            std::pop_heap(events_.begin(), events_.end(), std::greater<>());
            Event event = std::move(events_.back());
            events_.pop_back();
            now_ = event.time;
            event.action();
        }
    }

private:
    struct Event {
        Time time;
        uint64_t serial;
        std::function<void()> action;
        bool operator>(const Event &other) const
        {
            return std::tie(time, serial) > std::tie(other.time, other.serial);
        }
    };

    std::vector<Event> events_;
    Time now_ = 0;
    uint64_t serial_ = 0;
};

struct Job {
    int size;
    Time arrived = 0, waited = 0;
};

class Station {
public:
    Station(Calendar &calendar, int servers, int pace, std::function<void(Job &)> forward)
        : calendar_(calendar), idle_(servers), pace_(pace), forward_(std::move(forward))
    {
    }

    size_t backlog() const { return line_.size(); }

    void accept(Job &job)
    {
        job.arrived = calendar_.now();
        line_.push_back(&job);
        serve();
    }

private:
    void serve()
    {
        if (idle_ == 0 || line_.empty())
            return;
        Job *job = line_.front();
        line_.pop_front();
        idle_--;
        job->waited += calendar_.now() - job->arrived;
        calendar_.after(job->size * pace_, [this, job] {
            idle_++;
            forward_(*job);
            serve();
        });
    }

    Calendar &calendar_;
    int idle_, pace_;
    std::function<void(Job &)> forward_;
    std::deque<Job *> line_;
};

} // namespace

int main(int argc, char **argv)
{
    int count = int_arg(argc, argv, 1, 1, 100000);
    std::vector<Job> jobs(int_arg(argc, argv, 2, 1, 1000000));
    int events = int_arg(argc, argv, 3, 1, 1000000000);
    Rng rng = rng_arg(argc, argv, 4);

    Calendar calendar;
    std::deque<Station> stations;
    auto route = [&](Job &job) {
        Station *one = &stations[rng_below(&rng, count)];
        Station *other = &stations[rng_below(&rng, count)];
        Station *shorter = other->backlog() < one->backlog() ? other : one;
        job.size = 1 + rng_below(&rng, 100);
        calendar.after(rng_below(&rng, 50), [shorter, &job] { shorter->accept(job); });
    };
    for (int i = 0; i < count; i++)
        stations.emplace_back(calendar, 1 + i % 3, 1 + rng_below(&rng, 6), route);
    std::for_each(jobs.begin(), jobs.end(), route);
    calendar.run(events);

    uint64_t sum = calendar.now();
    for (const Job &job : jobs)
        sum = mix(sum, job.waited);
    print_checksum(sum);
    return 0;
}
