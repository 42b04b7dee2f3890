/* A modern virtio network device over MMIO, with split queues and no offloads.
 * Section numbers are those of the virtio 1.2 specification. */
#include "driver/nic.h"
#include "lib/mmio.h"

/* 4.2.2 */
enum virtio_register {
    MAGIC_VALUE = 0x000,
    VERSION = 0x004,
    DEVICE_ID = 0x008,
    DRIVER_FEATURES = 0x020,
    DRIVER_FEATURES_SEL = 0x024,
    QUEUE_SEL = 0x030,
    QUEUE_NUM_MAX = 0x034,
    QUEUE_NUM = 0x038,
    QUEUE_READY = 0x044,
    QUEUE_NOTIFY = 0x050,
    INTERRUPT_STATUS = 0x060,
    INTERRUPT_ACK = 0x064,
    STATUS = 0x070,
    QUEUE_DESC_LOW = 0x080,
    QUEUE_DRIVER_LOW = 0x090,
    QUEUE_DEVICE_LOW = 0x0a0,
};

enum status { ACKNOWLEDGE = 1, DRIVER = 2, DRIVER_OK = 4, FEATURES_OK = 8 };
enum descriptor_flag { NEXT = 1, DEVICE_WRITES = 2 };
enum direction { RX, TX };

#define MAGIC 0x74726976
#define NO_INTERRUPT 1 /* 2.7.7 */
#define MODERN 2
#define NETWORK_DEVICE 1
#define HEADER_SIZE 12 /* 5.1.6 */

/* A slot is a chain of two descriptors, header and frame, so buffers hold the frame alone. */
#define MAX_DESCRIPTORS (2 * MAX_RING_SLOTS)

/* 2.7 */
struct virtqueue {
    alignas(16) struct {
        uint64_t address;
        uint32_t length;
        uint16_t flags;
        uint16_t next;
    } descriptors[MAX_DESCRIPTORS];
    struct {
        uint16_t flags;
        uint16_t index;
        uint16_t ring[MAX_DESCRIPTORS + 1];
    } available;
    struct {
        uint16_t flags;
        uint16_t index;
        struct {
            uint32_t id;
            uint32_t length;
        } ring[MAX_DESCRIPTORS + 1];
    } used;
    uint8_t header[HEADER_SIZE]; /* with no offloads it says nothing, so all slots share it */
    uint32_t size;               /* kept here for the other half of a split driver */
};

static uintptr_t registers;
static volatile struct virtqueue *queues;
static uint32_t queues_dma_address;
static uint16_t given[2];
static uint16_t taken[2];

/* The device may finish slots in any order, so the free ones are a stack. */
static uint32_t free_rx_slots[MAX_RING_SLOTS];
static uint32_t free_rx_count;

static uint32_t get(enum virtio_register offset) { return mmio_read(registers + offset); }

static void set(enum virtio_register offset, uint32_t value) {
    mmio_write(registers + offset, value);
}

static uint32_t dma_address_of(const volatile void *part) {
    return queues_dma_address + ((uintptr_t)part - (uintptr_t)queues);
}

static uint32_t start_queue(enum direction direction, uint32_t slots) {
    volatile struct virtqueue *queue = &queues[direction];
    set(QUEUE_SEL, direction);
    uint32_t offered = get(QUEUE_NUM_MAX);
    while (2 * slots > offered) {
        slots /= 2;
    }
    uint16_t access = direction == RX ? DEVICE_WRITES : 0;
    for (uint32_t id = 0; id < 2 * slots; id += 2) {
        queue->descriptors[id].address = dma_address_of(queue->header);
        queue->descriptors[id].length = HEADER_SIZE;
        queue->descriptors[id].flags = access | NEXT;
        queue->descriptors[id].next = id + 1;
        queue->descriptors[id + 1].flags = access;
    }
    queue->available.flags = 0; /* a driver that died may have turned interrupts off */
    queue->available.index = 0;
    queue->used.index = 0;
    queue->size = 2 * slots;
    dma_write_barrier();
    set(QUEUE_NUM, 2 * slots);
    set(QUEUE_DESC_LOW, dma_address_of(queue->descriptors));
    set(QUEUE_DRIVER_LOW, dma_address_of(&queue->available));
    set(QUEUE_DEVICE_LOW, dma_address_of(&queue->used));
    set(QUEUE_READY, 1);
    return slots;
}

static void give(enum direction direction, uint32_t slot, struct buffer buffer) {
    volatile struct virtqueue *queue = &queues[direction];
    queue->descriptors[2 * slot + 1].address = buffer.offset;
    queue->descriptors[2 * slot + 1].length = buffer.length;
    queue->available.ring[given[direction]++ & (queue->size - 1)] = 2 * slot;
}

/* 2.7.13 */
static void kick(enum direction direction) {
    dma_write_barrier();
    queues[direction].available.index = given[direction];
    dma_write_barrier();
    set(QUEUE_NOTIFY, direction);
}

/* 2.7.14 */
static bool take(enum direction direction, uint32_t *slot, struct buffer *buffer) {
    volatile struct virtqueue *queue = &queues[direction];
    if (taken[direction] == queue->used.index) {
        return false;
    }
    dma_read_barrier();
    uint32_t last = queue->size - 1;
    uint32_t entry = taken[direction]++ & last;
    *slot = (queue->used.ring[entry].id & last) / 2;
    buffer->offset = queue->descriptors[2 * *slot + 1].address;
    buffer->length = queue->used.ring[entry].length;
    return true;
}

void nic_attach(const struct nic_config *config) {
    registers = config->registers;
    queues = (volatile struct virtqueue *)config->rings;
    queues_dma_address = config->rings_dma_address;
}

/* 3.1.1 */
struct ring_sizes nic_start(struct ring_sizes wanted) {
    struct ring_sizes sizes = {0, 0};
    if (get(MAGIC_VALUE) != MAGIC || get(VERSION) != MODERN || get(DEVICE_ID) != NETWORK_DEVICE) {
        return sizes;
    }
    set(STATUS, 0);
    set(STATUS, ACKNOWLEDGE);
    set(STATUS, ACKNOWLEDGE | DRIVER);
    set(DRIVER_FEATURES_SEL, 1);
    set(DRIVER_FEATURES, 1); /* bit 32, VIRTIO_F_VERSION_1 */
    set(STATUS, ACKNOWLEDGE | DRIVER | FEATURES_OK);
    if (!(get(STATUS) & FEATURES_OK)) {
        return sizes;
    }
    sizes.rx = start_queue(RX, wanted.rx);
    sizes.tx = start_queue(TX, wanted.tx);
    for (free_rx_count = 0; free_rx_count < sizes.rx; free_rx_count++) {
        free_rx_slots[free_rx_count] = free_rx_count;
    }
    set(STATUS, ACKNOWLEDGE | DRIVER | FEATURES_OK | DRIVER_OK);
    return sizes;
}

bool nic_clear_irq(void) {
    set(INTERRUPT_ACK, get(INTERRUPT_STATUS));
    (void)get(INTERRUPT_STATUS); /* the write may be posted: make it land before we look */
    dma_read_barrier();
    return true;
}

void nic_rx_interrupts(bool wanted) { queues[RX].available.flags = wanted ? 0 : NO_INTERRUPT; }

void nic_tx_interrupts(bool wanted) { queues[TX].available.flags = wanted ? 0 : NO_INTERRUPT; }

void nic_rx_give(uint32_t address) {
    give(RX, free_rx_slots[--free_rx_count], (struct buffer){address, BUFFER_SIZE});
}

void nic_rx_kick(void) { kick(RX); }

enum rx_result nic_rx_take(struct buffer *frame) {
    uint32_t slot;
    if (!take(RX, &slot, frame)) {
        return RX_NONE;
    }
    free_rx_slots[free_rx_count++] = slot;
    frame->length -= HEADER_SIZE;
    return frame->length <= BUFFER_SIZE ? RX_FRAME : RX_DAMAGED;
}

void nic_tx_give(uint32_t slot, struct buffer frame) { give(TX, slot, frame); }

bool nic_tx_kick(void) {
    kick(TX);
    return true;
}

void nic_tx_resume(void) {} /* the device misses no notification */

bool nic_tx_take(uint32_t *slot, uint32_t *address) {
    struct buffer sent;
    if (!take(TX, slot, &sent)) {
        return false;
    }
    *address = sent.offset;
    return true;
}
