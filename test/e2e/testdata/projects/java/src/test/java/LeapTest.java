import org.junit.Assert;
import org.junit.Test;

public class LeapTest {
  @Test
  public void century() {
    Assert.assertFalse(Leap.isLeap(1900));
  }
}
