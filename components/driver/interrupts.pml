/* A NIC's interrupt. The ENET records a masked event, and interrupts once it is unmasked; a virtio
 * device forgets it. With coalescing, an event comes some time after its frame has completed.
 *
 * Stands for:
 *   driver/enet.c: nic_clear_irq nic_rx_interrupts nic_tx_interrupts
 *   driver/virtio.c: nic_clear_irq nic_rx_interrupts nic_tx_interrupts
 *   driver/driver.c: driver_notified
 */
#define RX_EVENT 1
#define TX_EVENT 2
bool is_enet;
byte unmasked = RX_EVENT; /* moderation_open has masked Tx */
byte unreported, events;

#if defined(SMALL) || defined(DOORBELL)
#define any_nic() is_enet = true
#else
#define any_nic() if :: is_enet = false :: is_enet = true fi
#endif

#define nic_interrupts(event, wanted) unmasked = (wanted -> unmasked | event : unmasked & ~event)
#define IRQ_RAISED (events & unmasked || (events && !is_enet))

#define nic_reports(event) d_step {                                \
    unreported & event;                                            \
    unreported = unreported & ~event;                              \
    events = events | (is_enet -> event : event & unmasked) }

/* The driver may run for another reason first, and may get an interrupt that is no longer raised.
 * One that stays awake gets none. */
#define notified(other_reason, interrupted) if            \
    :: asleep[DRIVER] -> events = 0; interrupted = true   \
    :: !asleep[DRIVER] || !IRQ_RAISED || other_reason fi
