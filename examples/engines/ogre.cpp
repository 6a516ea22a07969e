// OGRE's ParticleSystem, for `partsort check emitter` and `sorter`. Its argument is the path of
// Plugin_ParticleFX. Nothing is drawn, so it needs no render system.
#include <Ogre.h>
#include <OgreDefaultHardwareBufferManager.h>

#include <algorithm>
#include <iostream>
#include <numeric>
#include <sstream>

using namespace Ogre;

static const Real LIFETIME = 64;  // seconds, which is longer than any run
static const size_t POOL = 5000;

// The number, or the list of numbers, that a request has under `name`.
static std::vector<double> field(const std::string &request, const std::string &name) {
    size_t start = request.find('"' + name + "\": ");
    if (start == std::string::npos) return {};
    std::istringstream text(request.substr(request.find_first_not_of('[', start + name.size() + 4)));
    std::vector<double> values;
    char comma;
    for (double value; text >> value; text >> comma) values.push_back(value);
    return values;
}

class Engine {
    SceneManager *scene;
    SceneNode *node;
    Camera *camera;
    ParticleSystem *system = nullptr;
    double clock_us = 0;

    void start(size_t pool) {
        if (system) scene->destroyParticleSystem(system);
        system = scene->createParticleSystem(pool);
        system->setMaterialName("undrawn");
        node->setPosition(Vector3::ZERO);
        node->attachObject(system);
        system->_update(0);  // which fills its pool
        clock_us = 0;
    }

  public:
    explicit Engine(Root &root) : scene(root.createSceneManager()) {
        MaterialManager::getSingleton().create("undrawn", RGN_DEFAULT)->removeAllTechniques();
        node = scene->getRootSceneNode()->createChildSceneNode();
        camera = scene->createCamera("camera");
        scene->getRootSceneNode()->attachObject(camera);
    }

    ~Engine() { scene->destroyAllParticleSystems(); }  // while their controllers are still there

    void start_emitter(double rate) {
        start(POOL);
        ParticleEmitter *emitter = system->addEmitter("Point");
        emitter->setEmissionRate(rate);
        emitter->setTimeToLive(LIFETIME);
        emitter->setDirection(Vector3::UNIT_Y);
        emitter->setParticleVelocity(1);
    }

    void move_to(double x) { node->setPosition(x, 0, 0); }

    void step(double end_us) {
        system->_update((end_us - clock_us) / 1e6);
        clock_us = end_us;
    }

    // Particles are made in order of birth. Each one's x is its row.
    void sort(const std::vector<double> &depths, const std::vector<double> &births) {
        start(depths.size());
        std::vector<size_t> rows(depths.size());
        std::iota(rows.begin(), rows.end(), 0);
        std::sort(rows.begin(), rows.end(), [&](size_t a, size_t b) { return births[a] < births[b]; });
        for (size_t row : rows) system->createParticle()->mPosition = Vector3(row, 0, -depths[row]);
        system->setSortingEnabled(true);
        system->_notifyCurrentCamera(camera);
    }

    // A JSON list with one value of each particle, in the order in which they are drawn.
    template <class Read> std::string list(Read read) {
        std::ostringstream text;
        text.precision(9);
        const char *separator = "";
        for (Particle *particle : system->_getActiveParticles()) {
            text << separator << read(*particle);
            separator = ",";
        }
        return '[' + text.str() + ']';
    }
};

int main(int count, char **arguments) {
    if (count != 2) {
        std::cerr << "Give the path of Plugin_ParticleFX.\n";
        return 2;
    }
    LogManager logs;
    logs.createLog("", true, false, true);
    DefaultHardwareBufferManager buffers;
    Root root("", "", "");
    ControllerManager controllers;
    root.loadPlugin(arguments[1]);
    MaterialManager::getSingleton().initialise();
    ParticleSystemManager::getSingleton()._initialise();
    Engine engine(root);

    auto x = [](Particle &particle) { return particle.mPosition.x; };
    auto y = [](Particle &particle) { return particle.mPosition.y; };
    auto age_us = [](Particle &particle) {
        return (double(particle.mTotalTimeToLive) - particle.mTimeToLive) * 1e6;
    };
    for (std::string request; std::getline(std::cin, request); std::cout << std::endl) {
        auto asks = [&](std::string op) { return request.find('"' + op + '"') != request.npos; };
        if (asks("emitter")) {
            engine.start_emitter(field(request, "rate")[0]);
            std::cout << R"({"can_trail": true})";
        } else if (asks("step")) {
            engine.step(field(request, "end_us")[0]);
            std::cout << R"({"ages_us": )" << engine.list(age_us);
            std::cout << R"(, "distances": )" << engine.list(y) << '}';
        } else if (asks("trail")) {
            double end_us = field(request, "end_us")[0];
            engine.move_to(end_us / 1e6);
            engine.step(end_us);
            std::cout << R"({"trail": )" << engine.list(x) << '}';
        } else {
            engine.sort(field(request, "view_depth"), field(request, "emission_order"));
            std::cout << R"({"order": )" << engine.list(x) << '}';
        }
    }
}
