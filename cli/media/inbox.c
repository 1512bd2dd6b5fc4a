#include "media/inbox.h"

#include "base/message.h"

int inbox_open(Inbox *inbox)
{
    if (!(inbox->packets = av_fifo_alloc2(16, sizeof(AVPacket *), AV_FIFO_FLAG_AUTO_GROW)))
        return OUT_OF_MEMORY();
    pthread_mutex_init(&inbox->lock, NULL);
    return STATUS_OK;
}

int inbox_add(Inbox *inbox, AVPacket *packet)
{
    AVPacket *own = av_packet_alloc();
    if (!own)
        return OUT_OF_MEMORY();
    av_packet_move_ref(own, packet);
    pthread_mutex_lock(&inbox->lock);
    const int result = av_fifo_write(inbox->packets, (void *)&own, 1);
    pthread_mutex_unlock(&inbox->lock);
    if (result >= 0)
        return STATUS_OK;
    av_packet_free(&own);
    return FAIL("the output has taken nothing for too long, and the sound cannot wait any more; "
                "check what reads it");
}

AVPacket *inbox_take(Inbox *inbox)
{
    AVPacket *packet = NULL;
    if (!inbox->packets)
        return NULL;
    pthread_mutex_lock(&inbox->lock);
    av_fifo_read(inbox->packets, (void *)&packet, 1);
    pthread_mutex_unlock(&inbox->lock);
    return packet;
}

void inbox_close(Inbox *inbox)
{
    if (!inbox->packets)
        return;
    for (AVPacket *packet; (packet = inbox_take(inbox));)
        av_packet_free(&packet);
    av_fifo_freep2(&inbox->packets);
    pthread_mutex_destroy(&inbox->lock);
}
