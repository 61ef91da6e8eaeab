import unittest

from fairshare.bill import split, with_tip


class BillTest(unittest.TestCase):
    def test_tip_is_rounded(self):
        self.assertEqual(with_tip(1005, 10), 1106)

    def test_even_split(self):
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_shares_differ_by_a_cent_at_most(self):
        shares = split(1003, 4)
        self.assertLessEqual(max(shares) - min(shares), 1)

    def test_somebody_has_to_pay(self):
        with self.assertRaises(ValueError):
            split(100, 0)
