import torch

from coco.network.words import AttendingLstm
from coco.training.devices import tiny_numbers_as_zero


def test_the_attending_lstm_reads_each_row_of_a_batch_as_it_reads_it_alone():
    torch.manual_seed(0)
    reader, lengths, states = AttendingLstm(5), [4, 9, 1, 4, 7, 9, 4], torch.randn(7, 9, 5)
    together = reader(states, torch.arange(9) < torch.tensor(lengths)[:, None])
    for row, length, found in zip(states, lengths, together, strict=True):
        read = reader.lstm(row[:length])[0]
        torch.testing.assert_close(found, reader.attention(read)[:, 0].softmax(dim=0) @ read)


def test_tiny_numbers_are_zero_while_training_and_come_back_for_the_caller():
    with tiny_numbers_as_zero():
        assert torch.tensor(1e-30) * 1e-10 == 0
    assert torch.tensor(1e-30) * 1e-10 > 0
