// Writes the archive FOLDER/traces.otf2 with the OTF2 library: write_otf2 FOLDER CREATOR RANKS < SCRIPT
//
// The script is words, each followed by its numbers. `NAME(` enters a region, and `)` leaves it. The clock has two ticks
// a nanosecond, and a region of MPI takes 9,000 ticks. `at RANK THREAD` chooses the location of what follows.
#include <otf2/otf2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define IS(name) (strcmp(word, name) == 0)
#define EVENT(kind, ...) OTF2_EvtWriter_##kind(events, NULL, now, ##__VA_ARGS__)
#define DEFINE(kind, ...) OTF2_GlobalDefWriter_Write##kind(global, __VA_ARGS__)

enum { MOST = 256, FIRSTS = 1000 };

static OTF2_FlushType flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *caller, bool is_final) {
    return OTF2_FLUSH;
}

int main(int count, char **arguments) {
    OTF2_Archive *archive = OTF2_Archive_Open(arguments[1], "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                              OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_FlushCallbacks callbacks = {flush, NULL};
    OTF2_Archive_SetFlushCallbacks(archive, &callbacks, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_SetCreator(archive, arguments[2]);
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_Archive_OpenDefFiles(archive);
    OTF2_GlobalDefWriter *global = OTF2_Archive_GetGlobalDefWriter(archive);
    DEFINE(ClockProperties, 2000000000, 0, 0, OTF2_UNDEFINED_TIMESTAMP);
    DEFINE(String, 0, arguments[2]);

    static char word[64], names[MOST][64];
    uint64_t n[MOST], now = 0, ranks = atoi(arguments[3]);
    uint32_t regions = 0, stack[MOST], depth = 0, dimensions = 0;
    OTF2_EvtWriter *events = NULL;
    OTF2_DefWriter *tables = NULL;
    // Locations are not numbered as their ranks are.
    for (uint64_t rank = 0; rank < ranks; rank++) n[rank] = 3 * rank;
    DEFINE(Group, FIRSTS, 0, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, 0, ranks, n);
    while (scanf("%63s", word) == 1) {
        uint32_t numbers = 0;
        while (scanf("%lu", &n[numbers]) == 1) numbers++;
        if (word[strlen(word) - 1] == '(') {
            word[strlen(word) - 1] = 0;
            uint32_t region = 0;
            while (region < regions && !IS(names[region])) region++;
            if (region == regions) {
                DEFINE(String, ++regions, strcpy(names[region], word));
                DEFINE(Region, region, regions, regions, 0, OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_USER, 0, 0, 0, 0);
                DEFINE(CallingContext, region + MOST, region, OTF2_UNDEFINED_UINT32, OTF2_UNDEFINED_UINT32);
            }
            // With a number, it is entered as a tracer does that unwinds the stack.
            stack[depth++] = numbers ? region + MOST : region;
            numbers ? EVENT(CallingContextEnter, region + MOST, 1) : EVENT(Enter, region);
            now += strncasecmp(word, "MPI_", 4) ? 0 : 9000;
        } else if (IS(")")) {
            depth--;
            stack[depth] >= MOST ? EVENT(CallingContextLeave, stack[depth]) : EVENT(Leave, stack[depth]);
        } else if (IS("at")) {
            uint64_t location = 3 * n[0] + (n[1] << 32);
            DEFINE(Location, location, 0, OTF2_LOCATION_TYPE_CPU_THREAD, 0, n[0]);
            events = OTF2_Archive_GetEvtWriter(archive, location);
            tables = OTF2_Archive_GetDefWriter(archive, location);
            now = depth = 0;
        } else if (IS("comm") || IS("self") || IS("group")) {
            OTF2_GroupType type = IS("self") ? OTF2_GROUP_TYPE_COMM_SELF : OTF2_GROUP_TYPE_COMM_GROUP;
            DEFINE(Group, n[0], 0, type, OTF2_PARADIGM_MPI, 0, numbers - 1, n + 1);
            if (!IS("group")) DEFINE(Comm, n[0], 0, n[0], OTF2_UNDEFINED_COMM, 0);
        } else if (IS("grid")) {
            uint32_t both[] = {dimensions++, dimensions++};
            DEFINE(CartDimension, both[0], 0, n[1], n[2]);
            DEFINE(CartDimension, both[1], 0, n[3], n[4]);
            DEFINE(CartTopology, n[0], 0, n[0], 2, both);
        } else if (IS("inter")) DEFINE(InterComm, n[0], 0, n[1], n[2], OTF2_UNDEFINED_COMM, 0);
        else if (IS("window")) DEFINE(RmaWin, n[0], 0, n[1], 0);
        else if (IS("map")) OTF2_DefWriter_WriteMappingTable(tables, OTF2_MAPPING_COMM, OTF2_IdMap_CreateFromUint64Array(numbers, n, false));
        else if (IS("pass")) now += n[0];
        else if (IS("flush")) EVENT(BufferFlush, now + n[0]), now += n[0];
        else if (IS("on") || IS("off")) EVENT(MeasurementOnOff, IS("on") ? OTF2_MEASUREMENT_ON : OTF2_MEASUREMENT_OFF);
        else if (IS("send")) EVENT(MpiSend, n[0], n[1], n[2], n[3]);
        else if (IS("recv")) EVENT(MpiRecv, n[0], n[1], n[2], n[3]);
        else if (IS("isend")) EVENT(MpiIsend, n[0], n[1], n[2], n[3], n[4]);
        else if (IS("sent")) EVENT(MpiIsendComplete, n[0]);
        else if (IS("irecv")) EVENT(MpiIrecvRequest, n[0]);
        else if (IS("received")) EVENT(MpiIrecv, n[0], n[1], n[2], n[3], n[4]);
        else if (IS("cancelled")) EVENT(MpiRequestCancelled, n[0]);
        else if (IS("all")) EVENT(MpiCollectiveBegin), EVENT(MpiCollectiveEnd, n[0], n[1], n[2], n[3], n[4]);
        else if (IS("begun")) EVENT(NonBlockingCollectiveRequest, n[0]);
        else if (IS("ended")) EVENT(NonBlockingCollectiveComplete, n[0], n[1], n[2], n[3], n[4], n[5]);
        else if (IS("together")) EVENT(RmaCollectiveEnd, OTF2_COLLECTIVE_OP_BARRIER, 1, n[0], 0, 0, 0);
        else if (IS("signal")) EVENT(RmaGroupSync, 1, n[0], n[1]);
        else if (IS("lock")) EVENT(RmaRequestLock, n[0], n[1], 0, OTF2_LOCK_EXCLUSIVE);
        else if (IS("unlock")) EVENT(RmaReleaseLock, n[0], n[1], 0);
        else if (IS("put")) EVENT(RmaPut, n[0], n[1], n[2], n[3]);
        else if (IS("get")) EVENT(RmaGet, n[0], n[1], n[2], n[3]);
        else if (IS("done")) EVENT(RmaOpCompleteNonBlocking, n[0], n[1]);
        else if (IS("begin")) {
            OTF2_AttributeList *attributes = OTF2_AttributeList_New();
            OTF2_AttributeList_AddDouble(attributes, 0, 1.5);
            OTF2_AttributeList_AddUint16(attributes, 1, 7);
            OTF2_EvtWriter_ProgramBegin(events, attributes, now, 0, 2, (OTF2_StringRef[]){0, 0});
        } else return fprintf(stderr, "unknown word %s\n", word);
    }
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
